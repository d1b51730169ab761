"""The sketch view: what the agent faces, drawn as labelled icons. A pure function of its arguments.

The icons are Material Design Icons (Pictogrammers, Apache 2.0). A type with no icon of its own
borrows a near one, so the label is what tells such types apart. SmolVLM-256M reads black icons
with large labels beside them better than coloured or larger icons, or labels beneath.
"""

import functools
import math

from fonticon_mdi7 import MDI7
from PIL import Image, ImageDraw, ImageFont

SIZE, TOP, BOTTOM = 512, 80, 432  # the receptacle's name is above TOP, and what is held below BOTTOM
PLACE, IN_HAND = (0, 0, SIZE, BOTTOM), (8, BOTTOM + 8, SIZE - 8, SIZE - 8)  # left, top, right, bottom
INK, PAPER, DOOR, HAND = "#1d1d1d", "#ffffff", "#d9c7a5", "#e3eefb"
ICONS = dict(
    pair.split(":")
    for pair in """
    alarmclock:alarm apple:food_apple armchair:sofa_single baseballbat:baseball_bat bathtubbasin:bathtub
    boots:shoe_formal box:package_variant bread:bread_slice butterknife:knife cabinet:cupboard cd:disc
    chair:chair_school cloth:tshirt_crew coffeemachine:coffee_maker coffeetable:table_furniture
    creditcard:credit_card desklamp:desk_lamp diningtable:table_chair dishsponge:rectangle drawer:dresser_outline
    floorlamp:floor_lamp footstool:stool fork:silverware_fork garbagecan:trash_can glassbottle:bottle_soda_classic
    handtowel:paper_roll_outline handtowelholder:hanger houseplant:flower keychain:key_chain ladle:silverware_spoon
    laundryhamper:basket laundryhamperlid:basket_outline lettuce:leaf lightswitch:light_switch mug:coffee
    ottoman:stool painting:image_frame pan:pot_outline papertowel:paper_roll papertowelroll:paper_roll
    peppershaker:shaker pillow:square_rounded plate:circle_double plunger:broom poster:image potato:ellipse
    remotecontrol:remote_tv saltshaker:shaker_outline scrubbrush:brush_variant shelf:bookshelf showerdoor:shower
    showerglass:shower sidetable:table_furniture sink:faucet sinkbasin:faucet soapbar:hand_wash soapbottle:lotion
    spatula:shovel spoon:silverware_spoon spraybottle:spray_bottle statue:chess_knight stoveburner:gas_burner
    stoveknob:knob teddybear:teddy_bear tennisracket:tennis tissuebox:inbox toiletpaper:paper_roll
    toiletpaperhanger:hanger toiletpaperroll:paper_roll tomato:food_apple_outline towel:paper_roll_outline
    towelholder:hanger tvstand:television_classic vase:flower_tulip wateringcan:watering_can
    window:window_closed_variant winebottle:bottle_wine room:floor_plan
    """.split()  # noqa: SIM905
)


def draw(facing: str | None, is_open: bool | None, visible: list[str], held: str | None) -> Image.Image:
    """All arguments are type names. `is_open` is None for what has no door; `facing` is None at the start."""
    image = Image.new("RGB", (SIZE, SIZE), PAPER)
    pen = ImageDraw.Draw(image)
    facing = facing or "room"
    _banner(pen, TOP // 2, facing, {None: "", True: "open ", False: "closed "}[is_open] + facing)
    if is_open is False:
        pen.rounded_rectangle((8, TOP, SIZE - 8, BOTTOM), 12, DOOR, INK, 2)
        pen.text((SIZE / 2, SIZE / 2), icon(facing), INK, font(True, 200), "mm")

    for name, (left, top, right, bottom) in layout(visible).items():
        size, label = int(min((bottom - top) * 0.8, 44)), int(min((bottom - top) * 0.7, 44))
        while font(False, label).getlength(name) > right - left - size - 16:
            label -= 1
        pen.text((left + 6, (top + bottom) / 2), icon(name), INK, font(True, size), "lm")
        pen.text((left + size + 12, (top + bottom) / 2), name, INK, font(False, label), "lm")

    if held:
        pen.rounded_rectangle(IN_HAND, 12, HAND)
        _banner(pen, SIZE - 40, held, f"holding {held}")
    return image


def layout(visible: list[str]) -> dict[str, tuple[float, float, float, float]]:
    """The box of each type, which is drawn once however many there are."""
    names = sorted(set(visible))
    columns = 1 if len(names) <= 6 else 2
    width, height = (SIZE - 16) / columns, (BOTTOM - TOP) / (math.ceil(len(names) / columns) or 1)
    corners = [(8 + width * (i % columns), TOP + height * (i // columns)) for i in range(len(names))]
    return {name: (x, y, x + width, y + height) for name, (x, y) in zip(names, corners, strict=True)}


def icon(name: str) -> str:
    return str(getattr(MDI7, ICONS.get(name, name), MDI7.shape))


def _banner(pen: ImageDraw.ImageDraw, y: int, name: str, text: str) -> None:
    x = (SIZE - font(False, 34).getlength(text)) / 2 + 30
    pen.text((x - 10, y), icon(name), INK, font(True, 50), "rm")
    pen.text((x, y), text, INK, font(False, 34), "lm")


@functools.cache
def font(icons: bool, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Both fonts come with a package and use the basic layout, so that no system library changes a pixel."""
    if icons:
        return ImageFont.truetype(MDI7.__font_file__, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)

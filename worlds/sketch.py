"""The sketch view: what the agent faces, drawn as labelled icons. A pure function of its arguments.

The icons are Material Design Icons (Pictogrammers, Apache 2.0). A type with no icon of its own
borrows a near one, so the label is what tells such types apart.
"""

import functools
import math
import zlib
from collections import Counter

from fonticon_mdi7 import MDI7
from PIL import Image, ImageDraw, ImageFont

SIZE = 512
INK, PAPER, SURFACE, DOOR, HAND = "#1d1d1d", "#ffffff", "#f6efe2", "#d9c7a5", "#e3eefb"
COLOURS = ("#b3261e", "#1b5e9e", "#2e7031", "#8a4b08", "#6a3d9a", "#00696f", "#4a4a4a")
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
    _banner(pen, 40, facing, {None: "", True: "open ", False: "closed "}[is_open] + facing)
    left, top, right, bottom = 8, 80, SIZE - 8, SIZE - 80
    pen.rounded_rectangle((left, top, right, bottom), 12, DOOR if is_open is False else SURFACE, INK, 2)
    if is_open is False:
        pen.text((SIZE / 2, SIZE / 2), icon(facing), INK, _font(True, 200), "mm")

    counts = sorted(Counter(visible).items())
    columns = math.ceil(math.sqrt(len(counts) * 0.75)) or 1
    width, height = (right - left) / columns, (bottom - top) / (math.ceil(len(counts) / columns) or 1)
    for i, (name, count) in enumerate(counts):
        x, y = left + width * (i % columns + 0.5), top + height * (i // columns + 0.5)
        slot = min(height * 0.5, 110)
        size = int(min(slot, width * 0.9 / count))
        colour = COLOURS[zlib.crc32(name.encode()) % len(COLOURS)]
        label = int(min(height * 0.27, 32))
        while _font(False, label).getlength(name) > width - 8:
            label -= 1
        pen.text((x, y - slot * 0.2), icon(name) * count, colour, _font(True, size), "mm")
        pen.text((x, y + slot * 0.58), name, INK, _font(False, label), "mm")

    if held:
        pen.rounded_rectangle((left, bottom + 8, right, SIZE - 8), 12, HAND)
        _banner(pen, SIZE - 40, held, f"holding {held}")
    return image


def icon(name: str) -> str:
    return str(getattr(MDI7, ICONS.get(name, name), MDI7.shape))


def _banner(pen: ImageDraw.ImageDraw, y: int, name: str, text: str) -> None:
    x = (SIZE - _font(False, 34).getlength(text)) / 2 + 30
    pen.text((x - 10, y), icon(name), INK, _font(True, 50), "rm")
    pen.text((x, y), text, INK, _font(False, 34), "lm")


@functools.cache
def _font(icons: bool, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Both fonts come with a package and use the basic layout, so that no system library changes a pixel."""
    if icons:
        return ImageFont.truetype(MDI7.__font_file__, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)

"""Dynamic question answering: the LLM asks about what a description lacks, the VLM answers, the LLM merges.

`refine` is equations 2 to 4 of the paper. It imports nothing of ours, and needs only two batched callables:

    llm(chats, max_tokens) -> replies            a chat is a list of {"role", "content"}
    vlm(images, prompts, max_tokens) -> replies

A reply that ran into `max_tokens` may say so, with an attribute `cut` that is true.

A third is optional, and makes a small VLM's yes more trustworthy:

    odds(images, prompts) -> for each, the log-prob that the reply begins with yes less that of no, or None

A step has a `goal` (g) and `views`. A view has an `image` (o) and its `description` (d_i, equation 1), and
gains `qa` (the questions Q, each with its answer) and a `scene` (d_f).

    python dqa.py                                          demos.jsonl or described.jsonl -> scenes.jsonl
    python dqa.py --input photo.jpg --goal "boil an egg"   prints the exchange
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

__all__ = [
    "Perception",
    "Settings",
    "chat",
    "concatenated",
    "contradicts",
    "exchange",
    "main",
    "parse_questions",
    "parse_scene",
    "refine",
    "stated",
    "tally",
    "thing_of",
    "without_thoughts",
]

Step = dict[str, Any]
View = dict[str, Any]
LLM = Callable[[list[list[dict[str, str]]], int], list[str]]
VLM = Callable[[list[Any], list[str], int], list[str]]
Odds = Callable[[list[Any], list[str]], Sequence[float | None]]
Given = Callable[[Step], list[dict[str, str]]]

YES_OR_NO = r"(?:do|does|is|are|can|has|have|was|were)\b"
MARKS = "?\uff1f\u061f"  # the question marks of Latin, Chinese and Arabic writing
QUESTION = re.compile(  # in the paper's form, whose mark may be missing, or any other sentence that ends in a mark
    rf"""\b(?i:do you see\b(?:(?!\bdo you see\b|"\s*(?:,\s*"|[}}\]]))[^{MARKS}\n])*)[{MARKS}]?"""
    rf"|(?:(?!Do you see)[^{MARKS}.!。\uff01\n]|(?<!\w{{3}})\.|\.(?=\w)){{1,400}}[{MARKS}]"
)
LEAD_IN = re.compile(  # a label, a bullet or a number
    rf"""^(?:(?!\W*(?:{YES_OR_NO}|wh|how\b)).*(?::\s+|\uff1a|":))?[^\w¿]*(?:question ?\d+\W*|\d+[.)]\s+)?""",
    re.IGNORECASE,
)
EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_{1,2}|`)(?=\S)(.+?)(?<=\S)\1(?![\w*])")
THOUGHTS = re.compile(
    r"\A.*(?:</(?:seed:)?(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|END_THINKING\|>|<channel\|>|<\|channel\|>final<\|message\|>|assistantfinal)\s*"
    r"|(?:<(?:seed:)?(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|START_THINKING\|>|<\|channel>|<\|channel\|>|<\|return\|>|<\|end\|>).*",
    re.DOTALL,
)
CLAUSE_END = re.compile(r"[.;!?](?!\d)|\b(?:but|while|though|although|only)\b|, and\b", re.IGNORECASE)
DENIAL_BEFORE = re.compile(r"\b(?:no|not|nor|neither|without|cannot)\b|n't\b", re.IGNORECASE)
DENIAL_AFTER = re.compile(r"\W*(?:no$|(?:is|are|can) ?n[o']?t\b|(?:is |are )?(?:absent|missing)\b)", re.IGNORECASE)
NOTHING_MISSING = re.compile(r"\bhave all (of )?the information\b", re.IGNORECASE)


@dataclass(frozen=True)
class Settings:
    """These defaults suit a capable LLM, zero-shot. Those for the small models are in configs/models.yaml."""

    ask_system: str = (
        'Ask about each thing that the goal needs and the description lacks. Begin every question with "Do you see". '
        'If nothing is missing, say "I have all the information."'
    )
    ask_prompt: str = "Description: {description}\nGoal: {goal}"
    ask_examples: Sequence[dict[str, str]] = ()  # earlier turns of the chat: the prompt's slots, and the "reply"
    ask_tokens: int = 96
    max_questions: int = 5  # any more are dropped; ask_prompt can state it as {budget}
    answer_prompt: str = "{question}"  # it may also have {description}
    answer_tokens: int = 48
    merge: str = "llm"  # llm, or an ablation of section 4.3.2: concat | qa_only
    merge_system: str = "Rewrite the description as one short scene that agrees with the answers. Invent nothing."
    merge_prompt: str = "Description: {description}\n{qa}"
    merge_examples: Sequence[dict[str, str]] = ()
    merge_tokens: int = 128
    answers: str = "text"  # text | odds: yes or no is read from the VLM's log-probs. This is not in the paper
    threshold: float = 0.0  # odds above it are a yes
    where_prompt: str = ""  # asked after such a yes. It may have {question} and {thing}
    check: bool = True  # a scene that disagrees with the answers gives way to them. This is not in the paper either
    doubt_prompt: str = ""  # a question about the whole image, whose odds tell how much too readily the VLM says yes
    doubt: float = 0.0  # that share of them is taken off each question's odds


def refine(
    steps: Sequence[Step],
    llm: LLM,
    vlm: VLM,
    settings: Settings | None = None,
    given: Given | None = None,
    odds: Odds | None = None,
) -> list[Step]:
    """Copies of `steps` whose views gain `qa`, `scene` and `dqa`, which says how the LLM's two replies parsed.

    With no questions, or no image to ask, the scene is the description. For the ablations, `given(step)`
    replaces the LLM's questions and, where a pair has an "answer", the VLM's answers.
    """
    settings = settings or Settings()
    steps = [step | {"views": [dict(view) for view in step["views"]]} for step in steps]
    views = []
    owners = []  # the step of each of those views
    for step in steps:
        for view in step["views"]:
            view.update(qa=[], scene=view["description"], dqa={"questions": "no_image", "merge": "skipped"})
            if "image" in view:
                views.append(view)
                owners.append(step)

    if given:
        for view, step in zip(views, owners, strict=True):
            view["qa"] = [dict(pair) for pair in given(step)]
            view["dqa"]["questions"] = "given"
    else:
        ask(views, [step["goal"] for step in owners], llm, settings)
    if odds and settings.answers == "odds":
        weigh(views, vlm, odds, settings)
    answer(views, vlm, settings)
    if settings.merge == "llm":
        merge(views, llm, settings)
        if settings.check:
            check(views)
    elif settings.merge == "concat":
        for view in views:
            view["scene"] = concatenated(view)
    else:  # qa_only
        for view in views:
            view["scene"] = concatenated(view | {"description": ""})
    return steps


def ask(views: list[View], goals: list[str], llm: LLM, settings: Settings) -> None:
    """Equation 2: questions = LLM(description, goal)"""
    chats = []
    for view, goal in zip(views, goals, strict=True):
        slots = {"description": view["description"], "goal": goal, "budget": settings.max_questions}
        chats.append(chat(settings.ask_system, settings.ask_prompt, settings.ask_examples, **slots))
    replies = llm(chats, settings.ask_tokens) if chats else []

    for view, reply in zip(views, replies, strict=True):
        questions, state = parse_questions(reply)
        view["qa"] = [{"question": question} for question in questions[: settings.max_questions]]
        view["dqa"]["questions"] = state


def answer(views: list[View], vlm: VLM, settings: Settings) -> None:
    """Equation 3: answer = VLM(question, image), for each question"""
    unanswered = [(view, pair) for view in views for pair in view["qa"] if "answer" not in pair]
    images = [view["image"] for view, _ in unanswered]
    prompts = [put(pair["question"], view, settings) for view, pair in unanswered]
    replies = vlm(images, prompts, settings.answer_tokens) if prompts else []

    for (_, pair), reply in zip(unanswered, replies, strict=True):
        pair["answer"] = " ".join(without_thoughts(reply).split())


def weigh(views: list[View], vlm: VLM, odds: Odds, settings: Settings) -> None:
    """Equation 3 for the questions that take yes or no. Any that get no odds are left to `answer`."""
    unanswered = [(view, pair) for view in views for pair in view["qa"] if "answer" not in pair]
    closed = [(view, pair) for view, pair in unanswered if re.match(YES_OR_NO, pair["question"], re.IGNORECASE)]
    images = [view["image"] for view, _ in closed]
    prompts = [put(pair["question"], view, settings) for view, pair in closed]
    weights = odds(images, prompts) if prompts else []
    doubts = odds(images, [settings.doubt_prompt] * len(images)) if prompts and settings.doubt else [0] * len(images)

    found = []
    for (view, pair), weight, doubt in zip(closed, weights, doubts, strict=True):
        if weight is None:
            continue
        weight -= settings.doubt * (doubt or 0)
        pair["odds"] = round(weight, 2)
        pair["answer"] = "Yes." if weight > settings.threshold else "No."
        if weight > settings.threshold and settings.where_prompt and thing_of(pair["question"]):
            found.append((view, pair))

    # A yes goes on to say where.
    images = [view["image"] for view, _ in found]
    questions = [pair["question"] for _, pair in found]
    prompts = [settings.where_prompt.format(question=question, thing=thing_of(question)) for question in questions]
    replies = vlm(images, prompts, settings.answer_tokens) if prompts else []
    for (_, pair), reply in zip(found, replies, strict=True):
        pair["answer"] = " ".join(["Yes.", *without_thoughts(reply).split()])


def merge(views: list[View], llm: LLM, settings: Settings) -> None:
    """Equation 4: scene = LLM(description, questions, answers). With no questions there is nothing to merge."""
    asked = [view for view in views if view["qa"]]
    chats = []
    for view in asked:
        slots = {"description": view["description"], "qa": exchange(view)}
        chats.append(chat(settings.merge_system, settings.merge_prompt, settings.merge_examples, **slots))
    replies = llm(chats, settings.merge_tokens) if chats else []

    for view, reply in zip(asked, replies, strict=True):
        scene = parse_scene(reply)
        view["scene"] = scene or view["description"]
        view["dqa"]["merge"] = "malformed" if not scene else "cut" if getattr(reply, "cut", False) else "ok"


# Beyond the paper: a small LLM may turn an answer round, so each scene is checked


def check(views: list[View]) -> None:
    """Where the merge has failed, the scene falls back on the answers themselves."""
    for view in views:
        if view["dqa"]["merge"] in ("ok", "cut") and contradicts(view):
            view["dqa"]["merge"] = "contradicted"
        if view["dqa"]["merge"] in ("contradicted", "malformed"):
            view["scene"] = stated(view)


def contradicts(view: View) -> bool:
    """Whether the scene turns an answer round, omits a yes, or has a yes for something that was not asked."""
    found = findings(view)
    for name in re.findall(r"(\w[^.,;]*): yes\b", view["scene"]):
        if not any(mention(thing).fullmatch(name) for thing in found):
            return True
    for thing, is_there in found.items():
        scene = view["scene"]
        for longer in (
            other for other in found if mention(thing).search(other) and not mention(thing).fullmatch(other)
        ):
            scene = mention(longer).sub("it", scene)  # "No coffee table" says nothing of a table
        said = stances(scene, thing)
        if (not is_there) in said or (is_there and not said):
            return True
    return False


def findings(view: View) -> dict[str, bool]:
    """Whether each thing is there, of those that were asked about and got a yes or a no."""
    found = {}
    for pair in view["qa"]:
        said = re.match(r"\W*(yes|no)\b", pair["answer"].lower())
        if said and thing_of(pair["question"]):
            found[thing_of(pair["question"])] = said[1] == "yes"
    return found


def stances(text: str, thing: str) -> set[bool]:
    """True if a clause affirms the thing, and False if one denies it."""
    said = set()
    for clause in CLAUSE_END.split(text):
        for match in mention(thing).finditer(clause):
            is_denied = DENIAL_BEFORE.search(clause[: match.start()]) or DENIAL_AFTER.match(clause[match.end() :])
            said.add(not is_denied)
    return said


def mention(thing: str) -> re.Pattern[str]:
    """In the singular or the plural, and with or without its spaces."""
    words = [re.escape(word.removesuffix("s")) + "(?:s|es|ses)?" for word in thing.split()]
    return re.compile(rf"(?<!\w){'[ -]?'.join(words)}(?!\w)", re.IGNORECASE)


def stated(view: View) -> str:
    """Each answer, and then what they leave of the description: "Mug: yes. No knife. Seen: laptop, pen." """
    found = findings(view)
    sentences = []
    for pair in view["qa"]:
        thing = thing_of(pair["question"])
        if thing not in found:
            sentences.append(f"{pair['question']} {pair['answer']}")
        else:
            sentences.append(f"{thing.capitalize()}: yes." if found[thing] else f"No {thing}.")

    items = [item.strip() for item in re.split(r"[,.](?!\d)", view["description"]) if item.strip()]
    for thing, is_there in found.items():
        items = [item for item in items if (not is_there) not in stances(item, thing)]
    return " ".join([*sentences, f"Seen: {', '.join(items).lower()}."] if items else sentences)


# Writing to the models, and reading their replies


def chat(system: str, template: str, examples: Sequence[dict[str, str]], /, **slots: Any) -> list[dict[str, str]]:
    """The fixed part comes first, so that a model can reuse its keys and values."""
    messages = [{"role": "system", "content": system}] if system else []
    for example in examples:
        messages.append({"role": "user", "content": template.format(**slots | example)})
        messages.append({"role": "assistant", "content": example["reply"]})
    messages.append({"role": "user", "content": template.format(**slots)})
    return messages


def put(question: str, view: View, settings: Settings) -> str:
    """As the VLM reads it."""
    return settings.answer_prompt.format(question=question, description=view["description"])


def exchange(view: View) -> str:
    return "\n".join(f"{pair['question']} {pair['answer']}" for pair in view["qa"])


def concatenated(view: View) -> str:
    return " ".join(f"{view['description']} {exchange(view)}".split())


def parse_questions(reply: str) -> tuple[list[str], str]:
    """The distinct questions in a reply, and its state: "ok", "repaired", "complete" (none needed) or "malformed".

    A reply is well formed if it is only questions, as lines or as JSON. From anything else the
    whole questions are salvaged, and one that the token limit cut short is dropped.
    """
    reply = without_thoughts(reply)
    text = re.sub(r"```\w*", "", reply)
    with suppress(ValueError, TypeError, RecursionError):
        data = json.loads(text)
        if isinstance(data, dict | list):
            text = "\n".join(data.values() if isinstance(data, dict) else data) + "\n"
    text = undressed(text)

    found = list(QUESTION.finditer(text))
    if NOTHING_MISSING.search(text):  # "Is there anything else?" is then no question for the VLM
        found = [match for match in found if match[0].lower().startswith("do you see")]
    questions = []
    for match in found:
        is_marked = match[0][-1] in MARKS
        words = LEAD_IN.sub("", match[0], count=1)
        words = words if is_marked else words.rstrip(" ,.") + "?"
        has_subject = re.search(r"\w", re.sub(r"(?i)^do you see", "", words))
        is_cut_short = not is_marked and match.end() == len(text)
        question = words[:1].upper() + words[1:]
        if has_subject and not is_cut_short and question not in questions:
            questions.append(question)
    if not questions:
        return [], "complete" if NOTHING_MISSING.search(text) else "malformed"
    return questions, "ok" if "".join(text.split()) == "".join("".join(questions).split()) else "repaired"


def parse_scene(reply: str) -> str:
    """The scene on one line, or "" if the LLM gave none, or questions in place of one. It may quote a question."""
    scene = " ".join(undressed(without_thoughts(reply)).split())
    asks = re.search(rf"""(?i)\bdo you see\b|[{MARKS}](?!["”'»])""", scene)
    return scene if re.search(r"\w", scene) and not asks else ""


def without_thoughts(reply: str) -> str:
    """A chat template may have opened the thoughts, and the token limit may have cut them short."""
    return THOUGHTS.sub("", reply)


def undressed(text: str) -> str:
    """Without Markdown's emphasis. Other stars and underscores stay."""
    return EMPHASIS.sub(lambda match: undressed(match[2]), text)


def thing_of(question: str) -> str:
    """ "red mug", of "Do you see a red mug?" or "Is there any red mug in the image?". Of other questions, ""."""
    match = re.fullmatch(
        r"(?:Do you see|Is there|Are there) (?:(?:an?|any|the|some) )?(.+?)(?: in the image)?\?", question
    )
    return match[1] if match else ""


def tally(steps: Iterable[Step]) -> dict[str, int]:
    """How many views went through DQA, and what came of them."""
    counts = Counter(dict.fromkeys(("views", "questions", "nothing_missing", "repaired", "fell_back", "cut"), 0))
    for view in (view for step in steps for view in step["views"] if "dqa" in view):
        state = view["dqa"]["questions"]
        counts["no_image" if state == "no_image" else "views"] += 1
        counts["questions"] += len(view["qa"])
        counts["nothing_missing"] += state == "complete"
        counts["repaired"] += state == "repaired"
        counts["cut"] += view["dqa"].get("merge") == "cut"
        counts["fell_back"] += bool({"malformed", "contradicted"} & set(view["dqa"].values()))
    return dict(counts)


# The script: our models, the command line and the run folder


class Perception:
    """The whole way from pixels to a scene, as the config has it.

    The offline stages, PPO and evaluation all call it, so what the policy is trained on is what it later sees.
    """

    def __init__(self, cfg: Any, policy: tuple[Any, Any] | None = None) -> None:
        """If the loaded `policy` (model, tokenizer) is the reasoner's model, it reasons too, with its LoRA off."""
        from core.models.frozen import Frozen
        from variants.oracles import read_questions

        same_model = (cfg.policy.name, cfg.policy.dtype) == (cfg.reasoner.name, cfg.reasoner.dtype)
        self.llm = Frozen(cfg, "reasoner", policy if same_model else None)
        self.vlm = Frozen(cfg, "vlm")
        self.cfg = cfg
        self.mode = cfg.perception
        self.asking = cfg.dqa.fill(Settings)
        self.files = [Path(cfg.questions.file).expanduser()] if cfg.questions.file else []
        self.table = read_questions(*self.files) if self.files else None
        self.watch: Callable[[list[Step]], None] = lambda steps: None  # a script shows its user what is perceived

    def __call__(self, steps: Sequence[Step]) -> list[Step]:
        """Copies of `steps` in which every view has a `scene`. Only the three oracle modes read `truth`."""
        perceived = self._perceive(steps)
        self.watch(perceived)
        return perceived

    def _perceive(self, steps: Sequence[Step]) -> list[Step]:
        import perceive
        from core.errors import UserError
        from variants import landmarks, oracles

        if self.mode == "dqa":
            perceived = refine(self.describe(steps), self.llm, self.answer, self.asking, odds=self.odds)
            return landmarks.cut(perceived, self.cfg.dqa.landmarks, stances)
        if self.mode == "raw":
            perceived = perceive.with_scenes(self.describe(steps), lambda step, view: view["description"])
            return landmarks.cut(perceived, self.cfg.dqa.landmarks, stances)
        if self.mode == "blind":
            return perceive.with_scenes(steps, lambda step, view: "")
        if self.mode == "oracle":
            return perceive.with_scenes(steps, lambda step, view: str(oracles.truth(step, "scene")))

        # The other ablations
        if not all("image" in view for step in steps for view in step["views"]):
            raise UserError(f"perception={self.mode} needs images, and these views have none. Use perception=raw.")
        if self.mode == "pixels":  # the policy looks for itself
            return perceive.with_scenes(steps, lambda step, view: "")
        if self.mode == "goal_aware":
            how = self.cfg.describe
            return perceive.goal_aware(steps, self._describing, how.goal_prompt, how.tokens, how.drop_repeats)
        given = partial(oracles.supplied, mode=self.mode, fixed=self.cfg.questions.fixed, table=self.table)
        return refine(self.describe(steps), self.llm, self.answer, self.asking, given, self.odds)

    def describe(self, steps: Sequence[Step]) -> list[Step]:
        import perceive

        how = self.cfg.describe
        return perceive.describe(steps, self._describing, how.prompt, how.tokens, how.drop_repeats)

    def answer(self, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
        return self.vlm(self._chats(frames, prompts), max_tokens)

    def odds(self, frames: list[Any], prompts: list[str]) -> list[float | None]:
        if not hasattr(self.vlm, "odds"):  # a plain function of yours is read from its text
            return [None] * len(prompts)
        return self.vlm.odds(self._chats(frames, prompts))

    def _describing(self, frames: list[Any], prompts: list[str], max_tokens: int) -> list[str]:
        import perceive

        return perceive.describing(self.vlm, self.cfg.describe.stop_loops, frames, prompts, max_tokens)

    def _chats(self, frames: list[Any], prompts: list[str]) -> list[Any]:
        import perceive

        return perceive.chats_of(frames, prompts)

    def models(self) -> dict[str, Any]:
        """By role, what a result records of each model that this mode asks about an image."""
        from core.runs.config import USES_LLM, USES_VLM

        roles = {"vlm": (self.vlm, USES_VLM), "reasoner": (self.llm, USES_LLM)}
        return {role: model.about for role, (model, modes) in roles.items() if self.mode in modes}

    def cached(self) -> float:
        """The share of replies that came from the cache."""
        asked = self.vlm.asked + self.llm.asked
        computed = self.vlm.computed + self.llm.computed
        return 1 - computed / asked if asked else 0.0

    def __str__(self) -> str:
        return "; ".join(str(model) for model in (self.vlm, self.llm) if model.asked) or "The VLM was not needed."


def stage() -> Any:
    from core.runs.config import SCENES
    from core.runs.run import Stage

    return Stage("dqa", settings=SCENES, outputs=("scenes.jsonl", "bc", "round*.jsonl", "ppo"))


def main(run: Any = None) -> None:
    import perceive
    from core.errors import UserError
    from core.runs import cli, records
    from core.runs.console import say
    from core.runs.watch import Watch, dialogue

    run = run or cli.parse(__doc__, "--input", "--goal")
    if run.on_images and not run.args.goal:
        raise UserError('the questions come from a goal, and an image has none. Add --goal "TEXT".')
    run.keep_input_apart()
    source = run.source("described.jsonl", "demos.jsonl")
    run.follow(source.name)
    run.resume(stage())

    perception = Perception(run.cfg)
    total, frames = perceive.survey(source, ["views.image", "goal"], run.args.goal)
    models = perception.models() if frames else {}
    perceive.begin(run, stage(), source, [*frames, *perception.files], models)

    target = run.folder / "scenes.jsonl"
    if target.exists():
        say(f"{target} is complete, so this is its stored result.")
    else:
        if not frames and perception.mode == "dqa":
            say("These views are descriptions, with no image to ask, so DQA is off.")
        perception.watch = Watch(shown=0) if run.on_images else Watch()
        perceive.rewrite(run, source, target, total, perception)
        say(str(perception))

    if run.on_images:
        for step in records.read(target):
            say(dialogue(step["goal"], step["views"][0]))
        return say(f"This is saved in {target}")
    counts = tally(records.read(target))
    if counts["views"]:
        say("DQA: " + ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items()))
    say(f"{total} steps are in {target}")


if __name__ == "__main__":
    main()

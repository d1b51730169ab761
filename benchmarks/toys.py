"""Models of real architectures with random weights, and tokenizers made on the spot. Nothing is downloaded."""

from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from core import ROOT

SPECIAL = ["<unk>", "<s>", "</s>", "<image>", "<fake_token_around_image>", "<end_of_utterance>"]
TEMPLATE = (
    "<s>{% for turn in messages %}{{ turn.role }}: {% if turn.content is string %}{{ turn.content }}{% else %}"
    "{% for part in turn.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}{% endif %}"
    "</s>{% endfor %}{% if add_generation_prompt %}assistant:{% endif %}"
)
WORDS = "Goal: Scene: Action: Done: Visited: do you see a an mug egg chill go to shelf leave by open red blue wait"
TINY_TEXT: dict[str, Any] = {
    "vocab_size": 1200,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,  # large enough that the prompt changes the reply
}
TINY_VISION = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 56,
    "patch_size": 14,
}
TINY_RESAMPLER = {"resampler_n_latents": 4, "resampler_depth": 1, "resampler_n_heads": 4, "resampler_head_dim": 8}


def tokenizer(size: int = TINY_TEXT["vocab_size"]) -> Any:
    """Byte-level BPE, filled up to `size` with tokens that survive decoding and encoding.

    A full-size one learns the real prompts, so that their lengths are realistic. A tiny one never changes.
    """
    text = (
        "".join((ROOT / name).read_text() for name in ("config.yaml", "configs/models.yaml")) if size > 1200 else WORDS
    )
    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator([text], 1200, 1, False, SPECIAL)
    bpe.add_tokens([f"<{i}>" for i in range(bpe.get_vocab_size(), size)])
    names = {"unk_token": "<unk>", "pad_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    made = tokenizers.Tokenizer.from_str(bpe.to_str())
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made, chat_template=TEMPLATE, **names)


def mistral(text: dict[str, Any] = TINY_TEXT) -> tuple[Any, Any]:
    config = transformers.MistralConfig(**text, sliding_window=None)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.get_default_dtype()), tokenizer(
        config.vocab_size
    )


def qwen3() -> tuple[Any, Any]:
    return transformers.AutoModelForCausalLM.from_config(transformers.Qwen3Config(**TINY_TEXT, head_dim=8)), tokenizer()


def with_tokens(template: str, **names: str) -> Any:
    """A tiny tokenizer with a VLM's own special tokens, and its way to write an image."""
    made = tokenizer(TINY_TEXT["vocab_size"] - len(names))
    options = {"chat_template": TEMPLATE.replace("<image>", template), "extra_special_tokens": names}
    ends = {"pad_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=made.backend_tokenizer, **options, **ends)


def internvl() -> tuple[Any, Any]:
    """Its processor needs torchvision."""
    names = {"start_image_token": "<img>", "end_image_token": "</img>", "context_image_token": "<IMG_CONTEXT>"}
    words = with_tokens("<IMG_CONTEXT>", **names, video_token="<video>")
    vision = TINY_VISION | {"image_size": [56, 56], "patch_size": [14, 14], "initializer_range": 0.5}
    config = transformers.InternVLConfig(
        text_config=TINY_TEXT | {"model_type": "qwen2"},
        vision_config=vision,
        image_token_id=words.context_image_token_id,
    )
    pixels = transformers.GotOcr2ImageProcessor(size={"height": 56, "width": 56})
    processor = transformers.InternVLProcessor(
        pixels, words, transformers.InternVLVideoProcessor(), image_seq_length=4, chat_template=words.chat_template
    )
    return transformers.AutoModelForImageTextToText.from_config(config), processor


def qwen3_vl() -> tuple[Any, Any]:
    """Its processor needs torchvision."""
    names = {f"{name}_token": f"<|{name}_pad|>" for name in ("image", "video")}
    names |= {f"vision_{end}_token": f"<|vision_{end}|>" for end in ("start", "end")}
    words = with_tokens("<|vision_start|><|image_pad|><|vision_end|>", **names)
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [2, 1, 1], "mrope_interleaved": True}
    vision = {"depth": 2, "hidden_size": 16, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32}
    config = transformers.Qwen3VLConfig(
        text_config=TINY_TEXT | {"head_dim": 8, "rope_parameters": rope},
        vision_config=vision
        | {"deepstack_visual_indexes": [0], "num_position_embeddings": 16, "initializer_range": 0.5},
        **{f"{name}_id": words.convert_tokens_to_ids(token) for name, token in names.items()},
    )
    pixels = transformers.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 64**2, "longest_edge": 128**2})
    processor = transformers.Qwen3VLProcessor(
        pixels, words, transformers.Qwen3VLVideoProcessor(), chat_template=words.chat_template
    )
    return transformers.AutoModelForImageTextToText.from_config(config), processor


def idefics2(
    text: dict[str, Any] = TINY_TEXT, vision: dict[str, Any] = TINY_VISION, resampler: dict[str, Any] = TINY_RESAMPLER
) -> tuple[Any, Any]:
    config = transformers.Idefics2Config(
        text_config=text | {"model_type": "mistral", "sliding_window": None},
        vision_config=dict(vision),
        perceiver_config=resampler | {"hidden_size": text["hidden_size"]},
        image_token_id=SPECIAL.index("<image>"),
    )
    size = {"longest_edge": vision["image_size"], "shortest_edge": min(378, vision["image_size"])}
    processor = transformers.Idefics2Processor(
        transformers.Idefics2ImageProcessorPil(size=size, do_image_splitting=False),
        tokenizer(text["vocab_size"]),
        image_seq_len=resampler["resampler_n_latents"],
        chat_template=TEMPLATE,
    )
    return transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.get_default_dtype()), processor


def build(folder: Path) -> list[str]:
    """Saves a tiny VLM and LLM, and returns the settings that use them."""
    torch.manual_seed(0)
    for name, parts in {"vlm": idefics2(), "llm": mistral()}.items():
        for part in parts:
            part.save_pretrained(folder / name)
    return [f"vlm.name={folder / 'vlm'}", f"reasoner.name={folder / 'llm'}", f"policy.name={folder / 'llm'}"]

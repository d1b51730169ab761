# --preset photos: DQA on photographs with any goal, by a larger reasoner and a closer look. It downloads 4.5 GB.

vlm: {name: HuggingFaceTB/SmolVLM-500M-Instruct, tiles: 2}
reasoner: {name: HuggingFaceTB/SmolLM2-1.7B-Instruct}
describe: {tokens: 64}
dqa: {threshold: 0.0}

# --preset sketch: ALFWorld as labelled icons, which smaller models can read. STREAM's scripts start from it.

alfworld: {view: sketch}
vlm: {name: HuggingFaceTB/SmolVLM-256M-Instruct}
reasoner: {name: HuggingFaceTB/SmolLM2-360M-Instruct}
describe: {tokens: 48}

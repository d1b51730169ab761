# --preset sketch: ALFWorld as labelled icons, which a smaller VLM can read. STREAM's scripts start from it.

alfworld: {view: sketch}
vlm: {name: HuggingFaceTB/SmolVLM-256M-Instruct}
describe: {prompt: Name every object shown.}   # a sketch is no room

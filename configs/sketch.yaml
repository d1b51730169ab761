# --preset sketch: ALFWorld as labelled icons, which a smaller VLM can read.

alfworld: {view: sketch}
vlm: {name: HuggingFaceTB/SmolVLM-256M-Instruct}
describe: {prompt: Name every object shown.}   # a sketch is no room

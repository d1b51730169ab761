# Settings with which train_bc.py teaches a model to reply: a lesson's goal is the chat, and its one candidate the reply.
policy: {prompt: "{goal}", history: 0, memory: false, max_tokens: 1024}
bc: {epochs: 1, normalise: false, batch: 8, lr: 2.0e-3}

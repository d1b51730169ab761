# For --env r2r.

collect: {games: null, slips: 0.0}
policy:               # one growing transcript
  memory: false
  history: 30
  max_tokens: 1024
  prompt: "Goal: {goal}\n{history}{scene}:"
  past: "{scene}: {action}\n"
  view: "{name} {scene}"
  scoring: initials
  minor: ["open ", "close "]
  back: ""
  retry: ""
  here: ""
bc: {repeats: 1, thinned: 0.0, transcripts: true}
ppo: {max_steps: 0}
dqa: {landmarks: 2}

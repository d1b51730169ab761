# What the shipped coder is taught: programs in eqa/shorthand.py, and ways to ask for each. All is model-written.
# Take nothing from the test questions of studies/people.yaml. (this|that|) is a choice, and {name} is a slot.
#
# {a} and {b} are things, and {p} and {q} are places; {as} and {ps} are plurals. {x} is whatever the verb {v} applies to, and
# {y} the same for {w}. {do}, {did}, {done} and {doing} are forms of {v}, and {do_x} and so on have the object too.
# {do2} and {do_y} are those of {w}. A kind's `verbs` narrows the verbs, and its `weight` is how often it is drawn.

things: [mug, cup, apple, egg, tomato, potato, bread, lettuce, knife, butter knife, butterknife, fork, spoon, spatula,
  ladle, pan, frying pan, pot, plate, bowl, kettle, dish sponge, dishsponge, sponge, soap bottle, soapbottle, soap bar,
  soapbar, bar of soap, salt shaker, saltshaker, peppershaker, pepper shaker, wine bottle, winebottle, glassbottle,
  bottle of wine, spray bottle, spraybottle, book, pen, pencil, cd, laptop, cell phone, cellphone, phone, mobile phone,
  credit card, creditcard, key chain, keychain, remote control, remotecontrol, remote, tv remote, alarm clock,
  alarmclock, watch, vase, statue, box, tissue box, tissuebox, box of tissues, pillow, newspaper, candle, cloth, towel,
  hand towel, handtowel, toilet paper, toiletpaper, roll of toilet paper, plunger, scrubbrush, teddy bear, baseball bat,
  tennisracket, basketball, houseplant, papertowelroll, coffee mug, banana, wallet, umbrella, cat,
  sponge, keys, plant, shirt, milk]
doors: [fridge, refrigerator, microwave, microwave oven, cabinet, cupboard, drawer, safe, cabinet, drawer, cabinet 3, drawer 2]
surfaces: [shelf, desk, bed, sofa, couch, armchair, dresser, countertop, counter, kitchen counter, coffee table,
  coffeetable, dining table, diningtable, side table, sidetable, nightstand, table, sink, sinkbasin, stove, stoveburner,
  stove burner, garbage can, garbagecan, trash can, bin, toilet, bathtub, coffee machine, coffeemachine, coffee maker,
  toaster, tv stand, towel holder, laundry hamper, cart, ottoman, shelf 2, countertop 1]
lamps: [desk lamp, desklamp, floor lamp, lamp]

verbs:   # what each applies to, and its wordings: present, past, participle and -ing
  pick up:
    of: [things]
    say: [[pick up, picked up, picked up, picking up], [pick up, picked up, picked up, picking up],
      [pick up, picked up, picked up, picking up], [take, took, taken, taking], [grab, grabbed, grabbed, grabbing],
      [lift, lifted, lifted, lifting], [get hold of, got hold of, got hold of, getting hold of],
      [collect, collected, collected, collecting], [carry, carried, carried, carrying], [take, took, taken, taking],
      [remove, removed, removed, removing], [fetch, fetched, fetched, fetching], [retrieve, retrieved, retrieved, retrieving],
      [pick, picked, picked, picking], [get, got, got, getting]]
  put down:
    of: [things]
    say: [[put down, put down, put down, putting down], [put down, put down, put down, putting down],
      [put down, put down, put down, putting down], [set down, set down, set down, setting down],
      [drop, dropped, dropped, dropping], [place, placed, placed, placing], [leave, left, left, leaving],
      [put away, put away, put away, putting away], [put, put, put, putting], [put, put, put, putting],
      [store, stored, stored, storing], [put back, put back, put back, putting back], [add, added, added, adding],
      [pack, packed, packed, packing], [deliver, delivered, delivered, delivering]]
  open:
    of: [doors]
    say: [[open, opened, opened, opening], [open, opened, opened, opening], [open, opened, opened, opening],
      [open up, opened up, opened up, opening up], [pull open, pulled open, pulled open, pulling open]]
  close:
    of: [doors]
    say: [[close, closed, closed, closing], [close, closed, closed, closing], [shut, shut, shut, shutting]]
  go to:
    of: [doors, surfaces]
    say: [[go to, went to, gone to, going to], [visit, visited, visited, visiting], [go to, went to, been to, going to],
      [walk to, walked to, walked to, walking to], [walk over to, walked over to, walked over to, walking over to],
      [stop at, stopped at, stopped at, stopping at], [head to, headed to, headed to, heading to]]
  clean:
    of: [things]
    say: [[clean, cleaned, cleaned, cleaning], [clean, cleaned, cleaned, cleaning], [wash, washed, washed, washing],
      [rinse, rinsed, rinsed, rinsing], [wash up, washed up, washed up, washing up]]
  heat:
    of: [things]
    say: [[heat, heated, heated, heating], [heat up, heated up, heated up, heating up], [warm up, warmed up, warmed up, warming up],
      [microwave, microwaved, microwaved, microwaving], [cook, cooked, cooked, cooking], [reheat, reheated, reheated, reheating]]
  cool:
    of: [things]
    say: [[cool, cooled, cooled, cooling], [cool down, cooled down, cooled down, cooling down], [chill, chilled, chilled, chilling],
      [refrigerate, refrigerated, refrigerated, refrigerating]]
  use:
    of: [lamps]
    say: [[use, used, used, using], [turn on, turned on, turned on, turning on], [switch on, switched on, switched on, switching on]]
usual: [pick up, pick up, pick up, pick up, put down, put down, put down, open, open, open, close, close, go to, go to,
  clean, heat, cool]

# {put} takes a place, and {other} is none of ALFWorld's verbs. Each also has a _past and an _ing.
put: [put/put/putting, put/put/putting, put/put/putting, put/put/putting, put/put/putting, place/placed/placing,
  leave/left/leaving, store/stored/storing, set/set/setting, drop/dropped/dropping, load/loaded/loading, pack/packed/packing,
  add/added/adding, stow/stowed/stowing, return/returned/returning, bring/brought/bringing, move/moved/moving]
other: [iron/ironed/ironing, fold/folded/folding, feed/fed/feeding, water/watered/watering, sweep/swept/sweeping,
  mop/mopped/mopping, vacuum/vacuumed/vacuuming, dust/dusted/dusting, polish/polished/polishing, wipe/wiped/wiping,
  dry/dried/drying, boil/boiled/boiling, fry/fried/frying, bake/baked/baking, stir/stirred/stirring, mix/mixed/mixing,
  chop/chopped/chopping, slice/sliced/slicing, peel/peeled/peeling, cut/cut/cutting, flip/flipped/flipping,
  season/seasoned/seasoning, taste/tasted/tasting, pour/poured/pouring, measure/measured/measuring, weigh/weighed/weighing,
  sort/sorted/sorting, organise/organised/organising, arrange/arranged/arranging, tidy/tidied/tidying,
  stack/stacked/stacking, hang/hung/hanging, make/made/making, change/changed/changing, replace/replaced/replacing,
  buy/bought/buying, order/ordered/ordering, pay/paid/paying, lock/locked/locking, unlock/unlocked/unlocking,
  unplug/unplugged/unplugging, charge/charged/charging, repair/repaired/repairing, fix/fixed/fixing, break/broke/breaking,
  damage/damaged/damaging, spill/spilled/spilling, scratch/scratched/scratching, burn/burned/burning, wrap/wrapped/wrapping,
  label/labeled/labeling, count/counted/counting, check/checked/checking, test/tested/testing, inspect/inspected/inspecting,
  empty/emptied/emptying, fill/filled/filling, refill/refilled/refilling, defrost/defrosted/defrosting,
  recycle/recycled/recycling, sanitise/sanitised/sanitising, prepare/prepared/preparing, serve/served/serving,
  eat/ate/eating, read/read/reading, call/called/calling, answer/answered/answering, tell/told/telling, ask/asked/asking,
  play/played/playing, trim/trimmed/trimming, separate/separated/separating, record/recorded/recording,
  press/pressed/pressing, push/pushed/pushing, knock/knocked/knocking, ring/ringed/ringing, hit/hit/hitting,
  shake/shaked/shaking, give/gave/giving]

words:
  the: (the|the|the|the|the|a|a|that|my|my|the|(our|some|this|the old|the dirty|the fresh|))
  into: (in|in|on|into|onto|inside|to|back in|back on|away in)
  task: (task|task|tasks|job|chore|chores|work|assignment|errand|mission)
  whole: (the|your|this|these|those|the whole|all the|today's|that)
  trouble: (problems|a problem|trouble|issues|difficulties|difficulty|errors|hiccups|snags|setbacks|challenges|mishaps|glitches|obstacles|failures)
  met: (have|have|encounter|run into|face|hit|experience|come up against)
  why: (why did you|why did you|why did you|why'd you|what made you|why did you (decide|choose|need|want|have) to|what (led|prompted|caused) you to|(can you explain|tell me) why you chose to|for what reason did you)
  long: (how long|how long|how long|how much time|how many (minutes|steps|seconds))
  bin: (throw away|throw out|discard|dispose of|bin|get rid of|toss out)
  room: (kitchen|room|bedroom|bathroom|living room|house|garden|garage|flat)
  lots: (food|groceries|laundry|clothes|dishes|toys|leftovers|mail|ingredients|rubbish|shopping|supplies|tools|drinks)
  any: (a|a|any|the)
  things: (things|objects|items|things|objects|stuff)
  thing: (thing|object|item)
  spots: (places|receptacles|pieces of furniture|spots|locations|surfaces or containers)
  spot: (receptacle|piece of furniture|surface or container|furniture|surface|container)
  which: (which|what)
  list: (list|name|tell me|give me|show me|give me a list of|i want to know|run through)
  ever: (|||ever|ever|at any point|at some point)
  so_far: (||||so far|yet|up to now|in total|altogether|today|in this episode|along the way|on your way round)
  now: (now|right now|at the moment|currently|at present|at this point|this instant|)
  see: (see|see|spot|notice|come across|find|run into|catch sight of|observe)
  saw: (saw|saw|spotted|noticed|came across|found|laid eyes on|observed)
  seen: (seen|seen|spotted|noticed|come across|found|encountered|laid eyes on|observed)
  in: (in|on|in|on|inside|in or on|on top of|at)
  how_many: (how many|how many|how many|count how many|tell me how many)
  number: (number of|count the|what is the number of|give me a count of the|total number of|count of)
  different: (different|distinct|separate|unique|)
  right: (right|just|immediately|straight|directly|)
openings: [hey, "hey robot,", "robot,", "quick question:", "ok,", so, and, please, "remind me,", "sorry,", "think back.",
  "one more thing:", "i forget,", "just checking:"]
closings: [please, ", please", again, ". thanks", ", do you remember", ", if you remember", exactly, today, today,
  earlier, this morning, for me, while i was out, during the task, in the end, this time, too, as well, then]

together:   # slots that are drawn as a set
  - - {i: "0", first: (first|first|very first|earliest), firstly: (first|first|originally|initially), lastly: (first|first of all|the first time|at the very start|for the first time), end: earliest}
    - {i: "-1", first: (last|last|very last|most recent|latest|final), firstly: (last|last|most recently), lastly: (last|most recently|the last time|last of all|last time), end: latest}
  - - {when: after, after: (after|after|after|following), since: (after|after|since), j: "0", next: (next|following)}
    - {when: before, after: (before|before|before|prior to), since: before, j: "-1", next: (previous|preceding)}
  - - {d: left, side: (to the left of you|to your left|on your left|on your left-hand side|left of you|off to the left|on the left|at your left side)}
    - {d: right, side: (to the right of you|to your right|on your right|on your right-hand side|right of you|off to the right|on the right|at your right side)}
    - {d: behind, side: (behind you|behind you|at your back|behind your back|to your rear|in back of you|back behind where you stand)}
  - - {k: "0", near: (nearest|closest), nearer: (nearer|closer), to: to}
    - {k: "0", near: (nearest|closest), nearer: (nearer|closer), to: to}
    - {k: "-1", near: (farthest|furthest), nearer: (farther|further), to: (from|away from)}
  - - {s: open, open: (open|open|ajar|standing open)}
    - {s: closed, open: (closed|shut)}
  - - {g: heat, z: microwave, made: (hot|warm|heated)}
    - {g: cool, z: fridge, made: (cold|cool|chilled)}
    - {g: clean, z: sink, made: (clean|washed)}
  - - {stride: turn, way: left}
    - {stride: turn, way: right}
    - {stride: move, way: forward}
  - - {n: "1", nth: (second|2nd)}
    - {n: "2", nth: (third|3rd)}
    - {n: "-2", nth: (second to last|second-last|last but one)}

kinds:
  # QuEST's ten types
  - program: bool(did("{v}", "{x}"))
    weight: 5
    say:
      - did you {ever} {do_x} {so_far}
      - have you {ever} {done_x} {so_far}
      - (was|has) {the} {x} {ever} (been|) {done} (by you|)
      - did {the} {x} (ever|) get {done}
      - (is it true|is it right|am i right|can you confirm|do you know|would it be correct to say) that you {did_x}
      - "(yes or no|true or false): you {did_x}"
      - (tell me|i wonder|i'd like to know|check|let me know) (if|whether) you {ever} {did_x}
      - you {did_x}, (right|didn't you|correct|yes)
      - (do you remember|any memory of|do you recall|any record of) {doing_x}
      - did you (manage|happen|get round|get a chance|bother) to {do_x}
      - was {doing_x} (one of the things you did|among your actions|something you did|part of what you did)
      - (was there a time|was there a point) (when|where) you {did_x}
      - any chance you {did_x} (earlier|already|)
      - "{the} {x}, did you {do} it (or not|)"
      - "{did_x} (yet|already|at all)"
      - did you {do} any (of the|) {xs}
  - program: order(did("{v}", "{x}"), did("{w}", "{y}"))
    weight: 7
    say:
      - did you {do_x} before or after (you {did_y}|{doing_y})
      - did you {do_x} (after or before|earlier or later than) you {did_y}
      - was {the} {x} {done} before or after {the} {y} was {done2}
      - (was|did) {doing_x} (come|happen|) before or after {doing_y}
      - you {did_x}(,|.| -) (was that|did that happen|did that come) before or after (you {did_y}|{doing_y})
      - you {did_y}(,|.| -) did you {do_x} before or after (that|it|)
      - you {did_y}(,|.| -) was {the} {x} {done} before (that|) or after (that|)
      - (relative to|compared with|compared to|with respect to) (when you {did_y}|{doing_y}), did you {do_x} before or after
      - (think of|remember|take|consider) (when|the moment|the time) you {did_y}. (did you {do_x} before or after|was it before or after that you {did_x})
      - "before or after(:|,|?) (you {did_x}|did you {do_x}|{doing_x}), (compared with|relative to|versus|vs) (when you {did_y}|{doing_y})"
      - "(fill in|complete this|pick one): you {did_x} (before/after|___|before or after) you {did_y}"
      - when you {did_x}, was (it|that) before or after you {did_y}
      - was it before or after (you {did_y}|{doing_y}) that you {did_x}
      - (tell me|i can't remember|say) (if|whether) you {did_x} before or after (you {did_y}|{doing_y})
      - when did you {do_x}(,|:) before or after (you {did_y}|{doing_y})
      - (what was the order|in what order did it go|about the order)(,|:|?) did you {do_x} before you {did_y}(,|) or after(wards|)
      - "{did_x} before or after {doing_y}"
      - you {did_x} and (you|) {did_y}. was the (former|first) before or after the (latter|second)
  - program: bool(seen("{a}"))
    weight: 4
    nouns: [things, things, things, surfaces, doors]
    say:
      - have you {ever} {seen} {any} {a} (anywhere|around|) {so_far}
      - did you {ever} (happen to|) {see} (any {as}|{any} {a}) (anywhere|somewhere|)
      - (seen|spotted|come across) (any {as}|{the} {a}) (anywhere|around|yet|)
      - (is|was) there {any} {a} (anywhere|in this room|around here|somewhere|in any of your frames|among the things you saw)
      - (has|did) {any} {a} {ever} (show up|turn up|appear|come into view|cross your path|been in sight)
      - any (sign|sighting|trace) of {any} {a} {so_far}
      - (do you remember|do you recall|any memory of) (seeing|spotting|passing) {any} {a}
      - (tell me|i wonder|let me know) (if|whether) you (have {seen}|{saw}) {any} {a}
      - did your camera {ever} (catch|pick up|record|capture) {any} {a}
      - (i'm looking for|i need|i lost) {the} {a}(,|.) (have you seen|did you see) (one|it)
      - (any|were there any|are there any) {as} (around|in the house|so far)
      - you {saw} {any} {a}, (right|didn't you)
  - program: latest("{a}")
    weight: 4
    say:
      - where (did you last {see}|have you last seen) {the} {a}
      - where (did you (see|spot|notice)|have you seen) {the} {a} (last|most recently|the last time|)
      - (where is|where's|wheres|where was|where can i find|where do i look for) {the} {a} (now|last|last seen|)
      - where (are|were) the {as} (last seen|when you last saw them|)
      - where was {the} {a} (when you last {saw} it|the last time you {saw} it|last time you looked)
      - (what is|what's|give me|tell me|) the (last known|latest|most recent|last seen) (location|position|whereabouts|coordinates) of {the} {a}
      - (i can't find|i lost|i'm looking for|i need) {the} {a}(,|.) (where was it last|where did you last see it|any idea where it is|where is it)
      - (locate|find|help me find|point me to|take me to) {the} {a} (from your last sighting|going by when you last saw it|)
      - (last|the last) (place|spot) you {saw} {the} {a}
      - (any idea|do you know|tell me|remember) where {the} {a} (is|was last|last turned up|was most recently)
      - (last|most recent|latest) sighting of {the} {a}(, where was it|, where|)
      - "{a} (last seen where|location|whereabouts)"
  - program: now()
    weight: 3
    say:
      - (what|{which} {things}) (do|can) you see {now}
      - (what is|what's|whats|{which} {things} are) (in view|visible|in sight|in your view|in front of you|on camera|in the current frame|in your field of view|before your eyes) {now}
      - what are you (looking at|seeing) {now}
      - "{list} (everything|the {things}|what is|all that is) (you can see|in view|in sight|visible|in the latest image|in the picture|in front of you) {now}"
      - (what|{which} {things}) (does your camera show|is your camera showing|is the camera picking up) {now}
      - (describe|what is in) your (current|present) (view|frame|image)
      - (look around|have a look|look ahead) and (tell me|say) what (you see|is there)
      - (anything|{things}) (in view|visible) {now}
  - program: beside("{a}")
    weight: 4
    say:
      - (what|what else|{which} {things}|{which} other {things}) (is|was|are|were) (in the same (place|spot|receptacle) as|on the same surface as|next to|with|beside|alongside|together with) {the} {a}
      - (what|what else|{which} {things}) (was|is) (kept|stored|sitting|lying) (with|next to|alongside|together with|in with|by) {the} {a}
      - (what|{which} {things}) (shares|shared|share) (a|the same) (spot|place|shelf|surface|container|receptacle) (with|as) {the} {a}
      - "{list} (the other {things}|everything else|whatever else is) (where {the} {a} (is|was)|next to {the} {a}|in the same place as {the} {a}|with {the} {a})"
      - (besides|apart from|other than|aside from) {the} {a}, what (else|) (was|is) (there|in that spot|in the same place)
      - (where|when) you {saw} {the} {a}, what else was (there|with it|in that place)
      - what (was|is) {the} {a} (sitting|lying|stored|kept) (with|next to|among|alongside)
      - (what keeps {the} {a} company|the {a}'s neighbours|neighbors of the {a})
      - (anything else|what else did you see) (with|by|in the same spot as) {the} {a}
  - program: side("{d}")
    weight: 4
    say:
      - (what is|what's|whats|{which} {things} are|what lies|what do you have|what have you got) {side} {now}
      - "{list} (everything|the {things}|whatever is|all that lies|what is) {side} {now}"
      - (from where you stand|from memory|going by what you remember|of all you have seen|given how you are facing), (what is|{which} {things} are|what would be) {side}
      - "{which} of the {things} you (know of|have seen|saw|remember) (are|lie|sit) {side} {now}"
      - if you (looked|turned|turned to look) {d}, what would (you find|be there|you see)
      - (anything|{things}) {side} {now}
      - what do you (remember|know) (being|is) {side}
  - program: inside("{p}")
    weight: 4
    say:
      - (what is|what's|whats|what was|{which} {things} (are|were)) {in} {the} {p} (when you last looked|last time|||)
      - what (does|did) {the} {p} (hold|contain|have in it|have on it|have in or on it)
      - "{list} (the contents of|everything {in}|the {things} {in}|what was {in}) {the} {p}"
      - what did you (see|find) {in} {the} {p}
      - what (is|was) (stored|kept|sitting|lying) {in} {the} {p}
      - (contents of the {p}|{p} contents|the {p}'s contents|{things} {in} the {p})
      - (when you|last time you) (looked at|checked|saw) {the} {p}, what (was there|was in it|was on it|did it hold)
      - what (have we got|do we have|is there|is left|is available) {in} {the} {p}
      - what (kind|type|sort) of {things} (are|were) {in} {the} {p}
  - program: state("{x}")
    weight: 3
    verbs: [open]
    say:
      - (is|was) {the} {x} (door|) (open or closed|open or shut|closed or open|shut or open) (now|when you last saw it|last time you looked||)
      - what (is|was) the (state|status) of {the} {x}(? is it open or closed|, open or closed|)
      - "(open or closed|open or shut|closed or open)(:|,|?) (the {x}|how is {the} {x}|how was the door of {the} {x})"
      - (the|) {x}(,|:|) (open or closed|open or shut)
      - (did you leave|did you find|did you last see) {the} {x} (open or closed|open or shut|closed or open)
      - (how|what state|in what state) (was|is) {the} {x} (left|in|last time|)(, open or closed|, shut or open)
      - (tell me|check|do you know|do you remember) (if|whether) {the} {x} (is|was) (open or closed|open or shut|closed or open)
      - (last time you saw|when you last looked at) {the} {x}, was it (open or closed|open or shut|closed or open)
      - did {the} {x} look (open or closed|shut or open)
  - program: did("{v}", "{x}")[-1]
    weight: 5
    verbs: [pick up, put down]
    say:
      - where did you (last|) {do_x} (last time|most recently||)
      - where (was|did) {the} {x} (last|get|) {done}
      - (at which|at what|in which|in what) (spot|location|place|position) (did you {do_x}|was {the} {x} {done})
      - (give me|tell me|show me|point me to|what is|what was) the (spot|place|location|position|coordinates) (where|at which) (you (last|) {did_x}|{the} {x} was {done})
      - you {did_x} (earlier|recently|)(,|.| -) (where|where was that|where did that happen|whereabouts|which spot|show me where)
      - (when|the last time) you {did_x}, where (was it|was that|did it happen)
      - (tell me|do you remember|any idea|remind me) where you {did_x}
      - (whereabouts|where exactly) did you {do_x}
      - (location|position|spot) (of {doing_x}|where you {did_x})
  - {program: 'did("pick up", "{a}")[-1]', say: ["where did you (get|fetch|take|grab|pick up) {the} {a} from", "where did {the} {a} (you took|you picked up|) come from"]}

  # Counting
  - program: len(did("{v}", "{x}"))
    weight: 3
    say:
      - "{how_many} times (did you {do_x}|have you {done_x}|was {the} {x} {done}|you {did_x}) {so_far}"
      - how often (did you {do_x}|have you {done_x}|did {the} {x} get {done})
      - "{number} times (that|) you {did_x}"
      - on how many occasions did you {do_x}
      - you {did_x} how many times
      - "{how_many} times did you {do} (any|) {xs}"
  - {program: 'len(did("go to", "{p}"))', say: ["{how_many} (trips|visits) (did you make|have you made|) to {the} {p}", "{number} (trips|visits) to {the} {p}"]}
  - program: len(did("{v}"))
    weight: 2
    say:
      - "{how_many} times (did you {do}|have you {done}) (something|anything|a thing|things) {so_far}"
      - how often did you {do} (something|anything)
      - "{number} times you {did} (something|anything)"
      - "{how_many} {do} actions (were there|did you do|)"
  - {program: 'len(did("go to"))', say: ["{how_many} times did you (walk|move|go) (somewhere|anywhere|to another place|)", "{how_many} (trips|moves|walks) did you make {so_far}"]}
  - program: len(distinct(did("{v}", "{x}")))
    weight: 2
    say:
      - "{how_many} {different} {xs} (did you {do}|have you {done}|were {done}|got {done}) {so_far}"
      - "{number} {different} {xs} (that|) you (have {done}|{did})"
      - "{how_many} of the {xs} (did you {do}|have you {done})"
  - program: len(distinct(did("{v}")))
    weight: 2
    say:
      - "{how_many} {different} {things} (did you {do}|have you {done}|were {done}) {so_far}"
      - "{number} {different} {things} (that|) you (have {done}|{did})"
  - {program: 'len(distinct(did("go to")))', say: ["{how_many} {different} {spots} (did you visit|have you been to|did you go to|have you visited|did you walk to) {so_far}", "{number} {different} {spots} you (visited|went to|have been to)"]}
  - program: len(seen("{a}"))
    weight: 3
    nouns: [things, things, surfaces, doors]
    say:
      - "{how_many} {different} {as} (have you {seen}|did you {see}|do you know of|are there|were there|turned up) {so_far}"
      - "{number} {different} {as} (you {saw}|you have {seen}|you've {seen}|seen|) {so_far}"
      - "{as}(,|:) how many (did you {see}|have you {seen})"
  - {program: len(seen()), say: ["{how_many} {different} {things} (have you {seen}|did you {see}) {so_far}", "{number} {different} {things} you (have {seen}|{saw})"]}
  - {program: len(kinds(seen())), weight: 0.5, say: ["{how_many} {different} (kinds|types|sorts) of {things} (have you {seen}|did you {see})"]}
  - {program: len(now()), say: ["{how_many} {things} (do you see|can you see|are in view|are visible|are in front of you) {now}", "{number} {things} (in view|you can see) {now}"]}
  - {program: 'len(now("{a}"))', weight: 0.5, say: ["{how_many} {as} (do you see|can you see|are in view) (now|right now|at the moment)"]}
  - {program: 'len(inside("{p}"))', weight: 1.5, say: ["{how_many} {things} (are|were|did you see) (there|sitting|) {in} {the} {p} (when you last looked||)", "{number} {things} {in} {the} {p}", "{how_many} {things} (does|did) {the} {p} (hold|contain|have)"]}
  - {program: 'len(only("{a}", inside("{p}")))', say: ["{how_many} {as} (are|were|did you see) (there|) {in} {the} {p}", "{number} {as} {in} {the} {p}"]}
  - {program: len(did()), say: ["{how_many} (actions|things) (did you do|have you done) {so_far}", "{how_many} actions (did you take|worked|succeeded|have you performed)", "{number} actions (you took|so far)"]}
  - {program: 'len(places(sightings("{a}")))', weight: 0.5, say: ["in how many {different} {spots} (did you {see}|have you {seen}) {any} {a}", "{how_many} {spots} had {any} {a}"]}

  # First, last and in between
  - program: did("{v}")[{i}]
    weight: 5
    say:
      - (what was|what's|what is|which was|name|tell me|) the {first} {thing} (that|) you (ever|) {did}
      - (what|{which} {thing}) did you {do} {lastly}
      - (what|{which} {thing}) did you {firstly} {do}
      - (what|{which} {thing}) (was|got) {done} {lastly}
      - (of|out of) (everything|all the things) you {did}, (what|which) (was|came) (the|) {first}
      - "{first} {thing} (you {did}|{done})"
  - {program: 'did("go to")[{i}]', weight: 2, say: ["where did you (go|walk|head|stop) (to|) {lastly}", "(what was|which was|name|) the {first} (place|stop|{spot}) you (went to|visited|walked to|stopped at)", "(what was|) your {first} (stop|destination)", "{which} (place|{spot}) did you (visit|go to) {lastly}"]}
  - {program: 'did("{v}", "{x}")[{i}]', weight: 2, say: ["{which} {x} did you {do} {lastly}", "(which was|what was|name|) the {first} {x} you {did}", "{which} of the {xs} (did you {do}|was {done}) {lastly}"]}
  - {program: 'did("{v}", "{x}")[0]', verbs: [pick up, put down], say: ["where did you (first|originally) {do_x}", "where did you {do_x} the first time", "the first time you {did_x}, where was (it|that)"]}
  - program: did()[{i}]
    weight: 3
    say:
      - (what was|what's|tell me|) (the|your) {first} (thing you did|action|move|action you took|action that worked|successful action)
      - what did you do {lastly}
      - "{which} action (came|did you take|did you do) {lastly}"
  - {program: 'did()[-1]', say: ["(when|at what time) did you (finish|stop) ({whole} {task}|working|)", "what (did you just do|have you just done|did you do just now|did you do a moment ago)", "how did you (finish|end)"]}
  - {program: 'did()[0]', weight: 0.7, say: ["(when|at what time) did you (start|begin) ({whole} {task}|working|)", "(how did you|what did you do to) (start|begin) (off|)", "what did you (start|begin) (with|by doing)"]}
  - {program: 'did("{v}")[{n}]', say: ["what was the {nth} {thing} you {did}", "what did you {do} {nth}"]}
  - {program: 'did()[{n}]', weight: 0.5, say: ["what was (the|your) {nth} (action|thing you did|move)"]}
  - {program: 'did("", "{a}")[{i}]', weight: 1.5, nouns: [things, things, doors], say: ["what (was the {first} thing you did|did you {firstly} do) (with|to) {the} {a}", "what did you do (with|to) {the} {a} {lastly}", "(your|the) {first} action (on|with|involving) {the} {a}"]}
  - program: earliest("{a}")
    weight: 2.5
    say:
      - where did you (first|originally|initially) {see} {the} {a}
      - where did you {see} {the} {a} (first|for the first time|the first time|at first)
      - where was {the} {a} (at first|originally|to begin with|at the start|when you first {saw} it|first seen)
      - (the|) first (place|spot) you {saw} {the} {a}
      - (location of the|where was the|) (first|earliest) sighting of {the} {a}
      - where did {the} {a} first (show up|turn up|appear)
  - {program: 'sightings("{a}")[{i}]', say: ["(when|at {which} step|at what time|on which timestep) did you {firstly} {see} {the} {a}", "{which} step (was it when|did) you {firstly} {see} {the} {a}"]}
  - {program: 'did("{v}", "{x}")[{i}]', say: ["(when|at {which} step|on which timestep) did you {firstly} {do_x}", "{which} step did you {do_x} {lastly}"]}
  - {program: 'did("{v}", "{x}")[-1]', weight: 2.5, say: ["(when|when|at {which} step|at what time|what time|at what point) did you {do_x}", "when (was the last time|) {the} {x} (was|got) (last|) {done}", "when (was|were) the {xs} (last|) {done}"]}
  - {program: 'len(images) - 1 - sightings("{a}")[-1].timestep', weight: 0.4, say: ["how many steps (ago did you last {see}|since you last {saw}) {the} {a}", "how long ago did you {see} {the} {a}"]}

  # Before and after
  - program: '{when}(did("{v}", "{x}"), did())[{j}]'
    weight: 6
    say:
      - what did you do {right} {after} (you {did_x}|{doing_x})
      - (what was|what's) (the|your) ({next}|) (action|move|thing you did) {right} {after} (you {did_x}|{doing_x})
      - "{right} {after} (you {did_x}|{doing_x}), what did you do"
      - (what|{which} action) (came|happened) {right} {after} (you {did_x}|{doing_x}|{the} {x} was {done})
      - you {did_x}(,|.) what (did you do|came|happened) {right} {when} that
      - what did you do {right} {after} (you last {did_x}|the last time you {did_x})
  - {program: 'after(did("{v}", "{x}"), did())[0]', weight: 1.5, say: ["you {did_x}(,|.| and) (then what|what next|what did you do next|and then|what came next)", "(once|after) you (had {done_x}|{did_x}), what (did you do next|was next|was your next move)", "what (followed|was the first thing you did after) {doing_x}"]}
  - {program: 'before(did("{v}", "{x}"), did())[-1]', weight: 0.6, say: ["what was the last thing you did before (you {did_x}|{doing_x})", "what (led up to|preceded) {doing_x}"]}
  - {program: '{when}(did("{v}", "{x}")[:1], did())[{j}]', say: ["what did you do {right} {after} (you first {did_x}|the first time you {did_x}|first {doing_x})"]}
  - {program: '{when}(did("{v}", "{x}"), did("go to"))[{j}]', weight: 2, say: ["where did you (go|walk|head) {right} {after} (you {did_x}|{doing_x})", "{after} (you {did_x}|{doing_x}), where did you (go|head)", "{which} place did you (visit|go to) {right} {after} {doing_x}"]}
  - {program: 'after(did("{v}", "{x}"), did("go to"))[0]', weight: 0.6, say: ["(after|once) you {did_x}, where did you go next", "you {did_x}(,|.) where (to|did you go) next", "what was your next stop after {doing_x}"]}
  - {program: '{when}(did("{v}", "{x}"), did("{w}"))[{j}]', weight: 1.5, say: ["what did you {do2} (right|just|immediately) {after} (you {did_x}|{doing_x})", "what was the {next} {thing} you {did2} {after} (you {did_x}|{doing_x})"]}
  - {program: 'distinct({when}(did("{v}", "{x}"), did("{w}")))', weight: 1.5, say: ["{which} {things} (did you {do2}|have you {done2}) {since} you {did_x}", "{list} (everything|all the {things}) you {did2} {after} {doing_x}"]}
  - {program: 'len({when}(did("{v}", "{x}"), did()))', weight: 0.5, say: ["{how_many} (actions|things) (did you do|have you done) {since} you {did_x}"]}
  - program: order(did("{v}", "{x}"), did("{w}", "{y}")) == "{when}"
    weight: 2
    say:
      - did you {do_x} {after} (you {did_y}|{doing_y})
      - was {the} {x} {done} {when} {the} {y} was {done2}
      - is it true that you {did_x} {when} you {did_y}
  - {program: 'order(sightings("{a}"), sightings("{b}"))', weight: 1.5, say: ["did you (first|) {see} {the} {a} before or after (you (first|) {saw}|) {the} {b}", "did {the} {a} (first|) (show up|appear|come into view) before or after {the} {b}", "was your first sight of {the} {a} before or after (that of|) {the} {b}"]}
  - {program: 'order(sightings("{a}"), sightings("{b}")) == "{when}"', say: ["did you (first|) {see} {the} {a} {when} (you {saw}|) {the} {b}", "was {the} {a} seen {when} {the} {b}"]}
  - {program: 'order(sightings("{a}"), did("{v}", "{x}"))', weight: 0.6, say: ["did you (first|) {see} {the} {a} before or after (you {did_x}|{doing_x})"]}
  - {program: 'bool(before(did("{v}", "{x}"), sightings("{a}")))', weight: 0.6, say: ["had you (already|) {seen} {any} {a} (before|by the time) you {did_x}"]}
  - {program: 'min(sightings("{a}") + sightings("{b}"), key=lambda e: e.timestep)', weight: 0.6, say: ["{which} did you {see} first(,|:) {the} {a} or {the} {b}"]}

  # Lists, and what was never done
  - program: distinct(did("{v}"))
    weight: 3
    say:
      - (what|{which} {things}|what all) (did you {do}|have you {done}|were {done}|got {done}) {so_far}
      - "{list} (everything|all the {things}|the {things}|every {thing}|whatever) (that|) you (have {done}|{did}|ever {did}|'ve {done}) {so_far}"
      - "{things} you {did}"
  - {program: 'distinct(did("go to"))', weight: 1.5, say: ["where (have you been|did you go|all did you go|have you gone) {so_far}", "{which} {spots} (did you visit|have you been to|did you go to|have you visited) {so_far}", "{list} (everywhere|every place|all the {spots}) you (went|visited|have been)"]}
  - {program: 'distinct(did("{v}", "{x}"))', weight: 2, say: ["{which} (of the|) {xs} (did you {do}|have you {done}|were {done}) {so_far}", "{list} (the|all the) {xs} (that|) you (have {done}|{did})"]}
  - {program: did(), weight: 2.5, say: ["(can you|) (walk|talk|take) me through (what you did|your actions|it) (step by step|in order|)", "(in what|in which) (order|sequence) did you (do things|work|do {whole} {task})", "(what|which) (steps|actions) did you (take|go through|perform|follow)", "(summarise|recap|describe|give me a rundown of) (what you did|your actions|your day)", "how did you (do|complete|go about) {whole} {task}", "what (did you do|have you done|have you been doing|happened) {so_far}", "{list} (all your actions|everything you did)"]}
  - {program: 'did("", "{a}")', weight: 2, say: ["what (did you do|have you done) (with|to) ({the} {a}|the {as})", "what (happened to|became of) {the} {a}", "how did you (deal with|handle) {the} {a}"]}
  - {program: 'seen("{a}")', nouns: [things, surfaces, doors], say: ["{which} {as} (have you {seen}|did you {see}|do you know of)", "{list} (all the {as}|every {a}) you (have {seen}|{saw})"]}
  - {program: seen(), weight: 0.7, say: ["(what|{which} {things}) have you {seen} {so_far}", "{list} everything you (have {seen}|{saw}) {so_far}"]}
  - program: without(seen("{x}"), did("{v}"))
    weight: 5
    say:
      - "{which} (of the|) {xs} (did you never {do}|have you never {done}|did you not {do}|didn't you {do}|haven't you {done}|were never {done}|have you not {done} yet|never got {done})"
      - "{which} {xs} did you {see} but (never|not|didn't) {do}"
      - "{list} (the|any|all the) {xs} (that|) you ({saw} but|) (never {did}|didn't {do}|have not {done})"
      - (of|among|out of) the {xs} you (have {seen}|{saw}), which (ones|) (did you never {do}|have you not {done}|were never {done})
      - "{xs} you (never {did}|haven't {done})"
      - "{which} {xs} (are left|do you still have) to {do}"
  - {program: 'without(seen("{x}"), did("open"))', verbs: [open], say: ["{which} {xs} (did you leave unopened|stayed unopened|remain unopened|did you never look inside|went unopened)", "(list the|any|) unopened {xs}"]}
  - {program: 'without(seen("openable"), did("open"))', weight: 1.5, say: ["(what|which|{which} {things}|{which} containers|{which} doors) (did you never open|have you not opened|didn't you open|did you see but never open|were never opened)", "{list} (the containers|everything with a door|the things that open) (that|) you never opened"]}
  - {program: 'without(seen("item"), did("{v}"))', weight: 1.5, verbs: [pick up], say: ["(what|{which} {things}) did you ({see} but|) (never|not) {do}", "{list} (the {things}|everything) you {saw} but (never {did}|didn't {do})"]}
  - {program: 'without(seen("item"), did())', weight: 0.4, say: ["(what|{which} {things}) did you (never touch|leave alone|leave untouched)"]}
  - program: without(did("{v}"), did("{w}"))
    weight: 3
    same: true
    say:
      - (what|{which} {things}) (did you {do} (but|and) (never|not) {do2}|have you {done} (but|and) (never|not) {done2})
      - "{list} (everything|the {things}|whatever) you {did} (but|and) (never {did2}|didn't {do2})"
      - (what|{which} {things}) (was|were|got) {done} (but|and) (never|not) {done2}
      - (what|{which} {things}) did you {do} without (ever|) {doing2} (it|them|)
  - {program: 'without(did("go to", "{x}"), did("open"))', verbs: [open], weight: 1.5, say: ["{which} {xs} did you (go to|visit|walk to|stop at) (but never open|but not open|without opening)", "{list} the {xs} you (went to|visited) (but|and) (never opened|didn't open)"]}
  - {program: 'without(did("open"), did("close"))', say: ["(what|{which} {things}|which doors) did you (leave open|forget to close|open and forget to shut|not close again)", "(what is|what's|{which} {things} are) still open"]}
  - {program: 'len(without(seen("{x}"), did("{v}")))', say: ["{how_many} (of the|) {xs} (did you never {do}|have you not {done}|did you {see} but never {do})"]}
  - {program: 'not without(seen("{x}"), did("{v}"))', weight: 0.7, say: ["(did you {do}|have you {done}) (all the {xs}|every {x}|all of the {xs}) (you {saw}|)"]}
  - {program: 'repeated(did("{v}"))', say: ["(what|{which} {things}) did you {do} (more than once|at least twice|several times|repeatedly)"]}
  - {program: 'repeated(did("go to"))', weight: 0.6, say: ["(where|{which} {spots}) did you (go back to|return to|revisit|visit more than once)"]}
  - {program: 'len(did("{v}", "{x}")) > 1', say: ["(did you {do_x}|have you {done_x}|was {the} {x} {done}) (more than once|at least twice|multiple times)"]}
  - {program: 'len(seen("{a}")) > 1', weight: 0.7, say: ["(have you {seen}|did you {see}|is there) (more than one {a}|at least two {as}|several {as})"]}
  - {program: 'commonest(did("{v}"))', weight: 1.5, say: ["(what|{which} {thing}) did you {do} (the most|most often|most|the most times|most frequently)", "(your|the) most (often|) {done} {thing}"]}
  - {program: 'commonest(did("go to"))', say: ["(where|{which} place|{which} {spot}) did you (go|visit|go to|return to) (the most|most often|most)", "(your|the) most visited (place|spot)"]}

  # Two conditions
  - program: both(did("{v}"), did("{w}"))
    weight: 3
    same: true
    say:
      - (what|{which} {things}) (did you (both|) {do} and (also|then|later|) {do2}|have you (both|) {done} and (also|) {done2})
      - "{list} (everything|the {things}) (that|) you (both|) {did} and (also|later|) {did2}"
      - (what|{which} {things}) (was|were|got) (both|) {done} and {done2}
      - of the {things} you {did}, which did you (also|) {do2}
  - program: bool(did("{v}", "{x}") and did("{w}", "{y}"))
    weight: 3
    say:
      - did you (both|) {do_x} and (also|) {do_y}
      - have you (both|) {done_x} (and|as well as|and also) {done_y}
      - (is it true that|is it the case that|can you confirm) you (both|) {did_x} and (also|) {did_y}
      - "did you do both(:|,) {do_x} and {do_y}"
      - you {did_x} and {did_y}, (right|both true|didn't you)
  - {program: 'bool(did("{v}", "{x}") and did("{w}", "{x}"))', same: true, say: ["did you (both|) {do} and {do2} {the} {x}", "was {the} {x} (both|) {done} and {done2}", "did you {do_x} and (also|then) {do2} it"]}
  - {program: 'bool(did("{v}", "{x}") and not did("{w}", "{y}"))', weight: 0.7, say: ["did you {do_x} (but not {do_y}|but never {do_y}|without {doing_y})"]}
  - {program: 'bool(seen("{a}") and seen("{b}"))', weight: 2, say: ["(have you {seen}|did you {see}) (both|) {any} {a} (and|as well as|and also) {any} {b}", "(were there|did you {see}) both {as} and {bs}", "{any} {a} and {any} {b}(,|:) have you {seen} both"]}
  - {program: 'bool(seen("{a}") or seen("{b}"))', weight: 0.7, say: ["(have you {seen}|did you {see}) (either|) {any} {a} or {any} {b}"]}
  - {program: 'bool(seen("{a}") and did("{v}", "{x}"))', weight: 0.8, say: ["did you (both|) {see} {any} {a} and (also|) {do_x}", "have you {seen} {any} {a} and (also|) {done_x}"]}
  - {program: 'bool(seen("{x}") and not did("{v}", "{x}"))', say: ["did you {see} {any} {x} (but (never|not) {do} (it|one)|without {doing} it)", "is it true that you {saw} {any} {x} but never {did} (it|one)"]}
  - {program: 'both(inside("{p}"), did("{v}"))', verbs: [pick up, clean, heat, cool], weight: 0.6, say: ["{which} of the {things} {in} {the} {p} (did you {do}|have you {done})"]}
  - {program: 'only("{a}", side("{d}"))', weight: 0.7, nouns: [things, surfaces, doors], say: ["{which} {as} are {side}", "{list} the {as} {side}"]}
  - {program: 'bool(only("{a}", side("{d}")))', nouns: [things, surfaces, doors], say: ["is (there a|the) {a} {side} {now}"]}

  # What is where
  - program: bool(at("{p}", sightings("{a}")))
    weight: 3
    say:
      - (did you {ever} {see}|have you {ever} {seen}) {any} {a} {in} {any} {p}
      - (was there|has there been) (ever|) {any} {a} {in} {any} {p}
      - (were there|did you {see}) any {as} {in} {any} {p}
      - did {any} {p} (ever|) (have|hold|contain) {any} {a}
      - was {the} {a} (ever|) {in} {the} {p}
  - {program: 'bool(at("{p}", seen("{a}")))', weight: 3, say: ["is {the} {a} (still|now|back|) {in} {the} {p} (now|)", "are (the|my) {as} (still|) {in} {the} {p}", "do we have (any {as}|a {a}) {in} the {p}", "is (there a|the|my) {a} {in} {the} {p}", "are there any {as} {in} {the} {p}", "does {the} {p} (have|hold|contain) {any} {a}"]}
  - {program: 'not inside("{p}")', weight: 0.7, say: ["(is|was) {the} {p} (empty|bare) (when you last looked|)"]}
  - {program: 'bool(inside("{p}"))', weight: 0.5, say: ["(is|was) there (anything|something) {in} {the} {p}"]}
  - {program: '[p for p in seen("{p}") if not p.get_contents()]', weight: 0.6, say: ["{which} {ps} (were|are|looked) empty", "{which} {ps} had nothing (in|on) them"]}
  - {program: 'max(seen("place"), key=lambda p: len(p.get_contents()))', weight: 0.6, say: ["{which} (place|{spot}) (had|held|has) the most {things} (on it|in it|)", "(what|which) was the (fullest|most crowded) (place|{spot})"]}
  - program: places({end}("{a}"))
    weight: 2
    say:
      - what was {the} {a} (sitting|lying|) (on|in|in or on) when you {firstly} {saw} it
      - (on|in) {which} {spot} did you {firstly} {see} {the} {a}
      - "{which} {spot} (held|had) {the} {a} when you {firstly} {saw} it"
  - {program: 'places(latest("{a}"))', weight: 2, say: ["what (is|was) {the} {a} (sitting|lying|resting|kept|) (on|in|in or on|on top of)", "{which} {spot} (is|was) {the} {a} (on|in|in or on)", "(what|{which} {spot}) (holds|held|has|contains) {the} {a}"]}
  - {program: 'places(sightings("{a}"))', weight: 2, say: ["{list} (all the {spots}|every place|everywhere|every {spot}) (where|) you (have {seen}|{saw}) {any} {a}", "(in|on) {which} {spots} (have you {seen}|did you {see}) ({as}|{any} {a})", "{which} {spots} (had|have held|have had) ({as}|{any} {a}) (in or on them|on them|)"]}
  - {program: 'only("{p}", places(sightings("{a}")))', weight: 0.7, say: ["{which} ({p}|{ps}) (had|held|has) {any} {a} (in it|on it|)", "(in|on) {which} {p} did you {see} {the} {a}"]}
  - {program: 'places(did("pick up", "{a}")[-1:])', say: ["(what|{which} {spot}) did you (take|pick up|get|grab) {the} {a} (from|off|out of)", "from {which} {spot} did you (take|pick up) {the} {a}"]}
  - {program: 'places(did("put down", "{a}")[-1:])', say: ["(what|{which} {spot}) did you (put|leave|place|set) {the} {a} (down|) (on|in|into|in or on)", "(on|in) {which} {spot} did you (put|leave) {the} {a}"]}
  - {program: 'at("{p}", did("pick up"))', weight: 1.5, say: ["(what|{which} {things}) (did you (take|pick up|grab|get|remove)|have you taken) (from|out of|off) {any} {p}", "{list} (everything|the {things}) you (took|picked up) from {any} {p}"]}
  - {program: 'bool(at("{p}", did("pick up", "{a}")))', say: ["did you {ever} (take|pick up|get) {any} {a} (from|out of|off) {any} {p}"]}
  - {program: 'distinct(at("{p}", sightings()))', say: ["(what|{which} {things}) have you (ever|) {seen} {in} (any {p}|the {ps}|any of the {ps})", "{list} everything (you ever {saw}|that was ever) {in} (a {p}|the {ps})"]}
  - {program: 'bool(only("{b}", beside("{a}")))', say: ["(is|was) {the} {b} (in the same place as|next to|with) {the} {a}", "(are|were) {the} {a} and {the} {b} (in the same (place|spot)|together)"]}
  - {program: 'bool([i for i in images if i.find("{a}") and i.find("{b}")])', say: ["(did you {ever} see|have you {ever} seen) {any} {a} and {any} {b} (at the same time|together|in the same (frame|view|image)|at once)"]}
  - {program: 'images[did("{v}", "{x}")[-1].timestep].objects', weight: 0.7, say: ["what (did you see|could you see|was in view) when you {did_x}"]}

  # The present
  - program: held()
    weight: 2.5
    say:
      - (what|{which} {thing}) are you (holding|carrying) {now}
      - (what is|what's|whats|what do you have|what have you got) in your (hand|hands|gripper) {now}
      - (name|tell me) (the {thing}|what) you (are|'re) (holding|carrying)
  - {program: bool(held()), say: ["are you (holding|carrying) (anything|something) {now}", "(do you have|is there|have you got) (anything|something) in your (hand|hands) {now}", "are your hands full"]}
  - {program: not held(), weight: 0.4, say: ["(are your hands|is your hand) (empty|free) {now}", "are you empty-handed"]}
  - {program: 'bool(held("{a}"))', say: ["are you (still|) (holding|carrying) {the} {a} {now}", "(do you have|is) {the} {a} (in your hand|on you) {now}"]}
  - {program: '[o for o in images[did("{v}", "{x}")[-1].timestep].objects if o.in_hand]', verbs: [open, close, go to], weight: 0.7, say: ["what (were you holding|were you carrying|was in your hand) when you {did_x}"]}
  - {program: 'bool(now("{a}"))', weight: 1.5, say: ["(can|do) you see {any} {a} (now|right now|at the moment|from here)", "is (there a|the) {a} (in view|visible|in sight|in front of you) {now}"]}
  - {program: 'now("place")', say: ["where are you (standing|) {now}", "(what|{which} {spot}) are you (facing|standing at|at) {now}"]}
  - {program: 'direction("{a}")', weight: 1.5, nouns: [things, surfaces, doors], say: ["(which way|in which direction|on which side) is {the} {a} (from you|from here|)", "is {the} {a} (on your|to your|to the) left or (your|) right", "is {the} {a} in front of you or behind (you|)", "where is {the} {a} relative to you"]}
  - {program: 'by_distance(seen("{a}"))[{k}]', weight: 1.5, nouns: [things, surfaces, doors], say: ["{which} {a} is (the|) {near} ({to} you|) {now}", "(where is|find|name|) the {near} {a}", "of the {as} you (have {seen}|{saw}), which is {near}"]}
  - {program: 'by_distance(seen())[{k}]', say: ["(what|{which} {thing}) is {near} {to} you {now}", "(what is|name) the {near} {thing} (you know of|you have {seen}|)"]}
  - {program: 'by_distance(seen(), latest("{a}"))[{k}]', weight: 0.6, say: ["(what|{which} {thing}) (is|was) {near} {to} {the} {a}"]}
  - {program: 'by_distance(latest("{a}") + latest("{b}"))[{k}]', say: ["(which|what) is {nearer} ({to} you|) {now}(,|:) {the} {a} or {the} {b}", "is {the} {a} or {the} {b} {nearer}"]}
  - {program: 'state("{x}") == "{s}"', verbs: [open], weight: 2, say: ["(is|was) {the} {x} (door|still|properly|all the way|) {open} (now|when you last saw it||)", "did you leave {the} {x} {open}"]}
  - {program: 'bool(did("{v}"))', weight: 1.5, say: ["(did you {ever} {do}|have you {ever} {done}) (anything|something) (at all|) {so_far}", "was anything {done}"]}
  - {program: 'looks("{a}", "{adjective}")', say: ["(is|was) {the} {a} {adjective}", "(does|did) {the} {a} look {adjective}"]}

  - {program: 'bool(did("{g}", "{a}"))', say: ["is {the} {a} {made} (now|yet|already|)"]}

  # The goal, the outcome, and what went wrong
  - program: goal()
    weight: 4
    say:
      - what (is|was|'s) (your|the) (current|main|) (goal|objective|aim|task|job|mission|assignment|purpose) (here|of this task|in this episode|)
      - what (are|were) you (trying|supposed|meant|asked|told|instructed|aiming|attempting) to (do|achieve|get done|accomplish)
      - what did (i|we|they) (ask|tell|want) you to do
      - what ({task}|instructions|orders) (were you given|did you get|are you working on|were you doing|was that)
      - (tell me|remind me of|repeat|state|describe) (your|the) (goal|task|instructions|objective)
      - (what was all that for|what are you working on|what were you working towards|what did you set out to do)
  - program: won()
    weight: 5
    say:
      - (did you|were you able to|did you manage to|could you) (finish|complete|accomplish|get through) ({whole} {task}|everything|it all|what i asked|what you set out to do) (successfully|)
      - did you (succeed|finish|win|manage|make it|get it done|pull it off|reach your goal|achieve the goal|get everything done|do what i asked|do everything)
      - (is|was|are|were) ({whole} {task}|everything|it|it all) (done|finished|complete|completed|a success|successful|accomplished|taken care of)
      - (are|were) you (done|finished|all done|successful) (with {whole} {task}|yet|)
      - have you (finished|completed|done|succeeded at) ({whole} {task}|everything|it all)
      - (did you (manage to|)|were you able to) (put|get) (everything|each {thing}|all the {things}|it all) (away|done|in place|in its place|where it belongs|in the (right|correct) (place|spot))
      - did you (put|get|manage to (put|get)) (every|each) {thing} (in its place|where it should be|sorted|tidied)
      - (did it work|did it work out|mission accomplished|all done|was the goal (reached|met|achieved))
  - {program: not won(), weight: 1.5, say: ["did you (fail|fail {whole} {task}|give up|lose|run out of time)", "(is|was) (there|) anything (left to do|left undone|unfinished|you couldn't finish)", "(are|were) (there|) any {task} (left unfinished|that you didn't complete|you could not finish|still undone)"]}
  - program: bool(problems())
    weight: 6
    say:
      - did you {met} (any|some|any kind of|) (technical|major|real|other||||) {trouble} (at all|along the way|with {whole} {task}|(while|whilst|when|in) (working|doing {whole} {task}|tidying up|carrying out {whole} {task})|)
      - (were|was|are|where) there (any|some) (technical|other||||) {trouble} (at all|during {whole} {task}|with {whole} {task}|in the {room}|that came up|you ran into|)
      - (has|did) (anything|something) (go wrong|gone wrong|go badly|fail|not work|go awry|get in your way|give you trouble) (at any point|with {whole} {task}|)
      - (any|anything like) {trouble} (to report|so far|i should know about|)
      - did you (make (any mistakes|a mistake|any errors)|mess (anything|something) up|slip up|struggle (at all|with anything)|get stuck|do anything wrong)
      - (was there|is there|) anything (that went wrong|you struggled with|you had {trouble} with|that failed|that gave you {trouble})
  - {program: not problems(), weight: 1.5, say: ["did (everything|it all|it|things|{whole} {task}) go (well|smoothly|okay|ok|fine|to plan|as planned|without a hitch)", "was (it|everything) (okay|fine|trouble-free|flawless)"]}
  - program: problems()
    weight: 3.5
    say:
      - what (went wrong|failed|didn't work|did you get wrong|did you struggle with|was the problem|was the trouble|could you not do) (exactly|with {whole} {task}|)
      - "{which} (mistakes did you make|actions failed|{trouble} did you {met}|{trouble} came up|{trouble} were there|parts went badly)"
      - "{list} (your mistakes|the failed actions|the {trouble} you had|what went wrong|anything that failed)"
      - (where|when|how) did (you fail|it go wrong|things go wrong|you mess up)
  - {program: 'len(failed())', say: ["{how_many} (mistakes did you make|actions failed|times did you fail|attempts didn't work|failures were there)"]}
  - {program: 'bool(failed("{v}", "{x}"))', weight: 2.5, say: ["did you {met} (any|) {trouble} (with|when|while|||) {doing_x}", "did you {ever} (fail|struggle) to {do_x}", "did {doing_x} (ever|) (fail|go wrong)", "(any|were there any) {trouble} {doing_x}"]}
  - {program: 'bool(failed("", "{a}"))', weight: 1.5, nouns: [things, things, doors], say: ["did you {met} (any|) {trouble} (with|with|{other_ing}) ({the} {a}|the {as})", "did anything go wrong with {the} {a}"]}
  - {program: 'bool(at("{p}", failed("put down", "{a}")))', weight: 0.7, say: ["did you {met} (any|) {trouble} {put_ing} {the} {a} {into} the {p}"]}
  - {program: 'failed("{v}")', say: ["(what|{which} {things}) (did you fail to|could you not|couldn't you|were you unable to|did you try but fail to) {do}"]}
  - {program: 'failed("{v}", "{x}")', weight: 0.6, say: ["(when|where) did you fail to {do_x}", "{which} {xs} (could you not|did you fail to) {do}"]}
  - {program: 'bool(tried("{v}", "{x}"))', say: ["did you {ever} (try|attempt) to {do_x}", "(did you try|have you tried) {doing_x}"]}
  - {program: 'len(tried("{v}", "{x}"))', weight: 0.6, say: ["{how_many} (times did you try|attempts did it take|tries did you need) to {do_x}"]}
  - {program: 'bool(did("{v}", "{x}"))', weight: 3, say: ["(were you able|did you manage|did you remember|did you have time|did you get) to {do_x}", "did you (succeed in|finish|end up) {doing_x}", "(did you|were you able to) {do} (the|my|some|any) {xs}", "(have|were) the {xs} (been|) {done}"]}

  # How long
  - program: took()
    weight: 5
    say:
      - "{long} did (it|that|this|all that|everything|{whole} {task}|the episode|the whole thing) (take|take you|last) (in all|in total|altogether|from start to finish|||)"
      - "{long} did (it take you|it take|you take|you need) to (finish|complete|do|get through|carry out) ({whole} {task}|everything|it|all this|all of that)"
      - "{long} did (it take you|it take|you take) to (tidy|tidy up|clean|clean up|sort out) (the {room}|everything|)"
      - "{long} (did you spend|have you spent) (on {whole} {task}|working|on it|doing {whole} {task}|in total)"
      - "{long} (did you take|were you (working|busy|at it)|have you been (going|working)|was the episode|has it been)"
      - how (fast|quickly|quick) did you (finish|complete|do) ({whole} {task}|it|everything)
      - what was (the|your) (total time|duration|time taken|step count) (for {whole} {task}|)
  - {program: 'took(did("{v}", "{x}"))', weight: 2.5, say: ["{long} did (it take you|it take|you take|you need) to {do_x}", "{long} did (you spend {doing_x}|{doing_x} take)", "{long} (was it|passed) (before|until) you {did_x}"]}
  - {program: 'took(at("{p}", did("put down", "{a}")))', weight: 0.7, say: ["{long} did it take (you|) to {put} {the} {a} {into} the {p}"]}
  - {program: 'took(earliest("{a}"))', say: ["{long} did (it take you|it take|you need) to (find|spot|locate) {the} {a}", "{long} did you (search|look) for {the} {a}"]}

  # Why
  - {program: 'why(did("{v}", "{x}"))', weight: 6, say: ["{why} {do_x} (first|last|then|there|so early|at that point|||||)", "{why} {do} (the|those|some) {xs} (in that order||)", "(what was your reason for|what was the point of|explain your reason for) {doing_x}", "(how come|explain why|why) you {did_x}", "why was {the} {x} {done}"]}
  - {program: 'why(did("pick up", "{a}"))', say: ["why did you (choose|select|go for|reach for|move) (the|that|that particular) {a}", "why (that|this) {a}"]}
  - {program: 'why(at("{p}", did("put down", "{a}")))', weight: 2.5, say: ["{why} {put} ({the} {a}|the {as}) {into} the {p}", "why (is|was) {the} {a} (put|left|placed) {in} the {p}"]}
  - {program: 'why(at("{p}", did("pick up", "{a}")))', weight: 1.5, say: ["{why} (take|pick up|remove|grab|get) ({the} {a}|{as}) (from|out of|off|in) (the|my|) {p}"]}
  - {program: 'why(at("{p}", did("pick up")))', weight: 0.5, say: ["{why} (take|remove) ({things}|something) (from|out of|off) the {p}"]}
  - {program: 'why(after(did("go to", "{p}")[:1], did("go to", "{q}"))[:1])', weight: 0.7, say: ["{why} (go|move|walk) from (the|) {p} to (the|) {q}"]}
  - {program: 'why(at("garbagecan", did("put down", "{a}")))', weight: 0.7, say: ["{why} {bin} {the} {a}", "{why} throw {the} {a} (away|out)"]}
  - {program: 'why(failed("{v}", "{x}"))', weight: 0.6, say: ["why did you (try|attempt) to {do_x}"]}
  - {program: why(tried()), weight: 0.5, say: ["{why} do (that|that just now|the last thing)", "explain your last (action|move)"]}

  # Putting things in places
  - program: bool(at("{p}", did("put down", "{a}")))
    weight: 5
    say:
      - (did you|did you|did you|were you able to|did you manage to|did you remember to) {ever} {put} ({the} {a}|(the|any|some|my|) {as}) {into} (the|the|a|my) {p}
      - have you (put|placed|left|stored) {the} {a} {into} the {p}
      - (did {the} {a} (go|get put|end up)|was {the} {a} (put|placed|stored)) {into} the {p}
      - you {put_past} {the} {a} {into} the {p}, (right|didn't you)
  - program: at("{p}", did("put down"))
    weight: 4
    say:
      - (what|what else|what exactly|{which} {things}|{which} {lots}|what (kind|sort|type) of {things}) (did you {put}|have you (put|placed|stored|packed)) {into} (the|my|a) {p}
      - "{list} (everything|the {things}|what) you {put_past} {into} the {p}"
      - what (was|got|has been) (put|added|placed|stored|loaded) {into} the {p}
      - what (went|ended up) (in|into|on) the {p}
  - {program: 'at("{p}", did("put down", "{a}"))', weight: 2, say: ["({which}|what (kind|type) of) ({a}|{as}) did you {put} {into} the {p}", "(when|at what point) did you {put} {the} {a} {into} the {p}"]}
  - {program: 'len(at("{p}", did("put down", "{a}")))', say: ["{how_many} {as} (did you {put}|have you put|went) {into} the {p}"]}
  - {program: 'len(at("{p}", did("put down")))', weight: 0.7, say: ["{how_many} {things} (did you {put}|have you put|went) {into} the {p}"]}
  - {program: 'bool(at("{p}", did("put down")))', weight: 0.7, say: ["did you {put} (anything|something) {into} the {p}", "did you (load|stock) the {p}"]}
  - {program: 'did("put down", "{a}")[-1]', weight: 3, say: ["where did you ({put}|{put}|{put}|discard|throw|hide) {the} {a} (afterwards|when you were done|after that|you (picked up|took|found|cleaned)||||)", "where (have you (put|left)|did you end up putting) {the} {a}", "where did {the} {a} (go|end up)"]}
  - {program: 'did("put down", "{a}")', weight: 2, say: ["where did you ({put}|{put}|discard) (the|my|all the|both|those) {as} (afterwards|you (picked up|took|found|collected)|that were there|||)", "where did the {as} (go|end up)"]}
  - {program: 'did("put down")', say: ["where did you {put} (it|them|everything|the {things}|my {things})", "what did you (move|put away) and where (to|did it go)"]}
  - {program: 'did("pick up")', weight: 0.7, say: ["where did you (get|take|find) (it|them|everything) (from|)", "(what|{which} {things}) did you (move|handle|touch)"]}
  - {program: 'bool(at("garbagecan", did("put down", "{a}")))', weight: 1.5, say: ["did you {bin} ({the} {a}|the {as})", "did you throw {the} {a} (away|out)"]}
  - {program: 'at("garbagecan", did("put down"))', weight: 0.6, say: ["(what|{which} {things}) did you {bin}", "what (was|got) thrown (away|out)"]}
  - {program: 'bool(did("pick up", "{a}"))', weight: 2, say: ["did you {ever} (have|hold) {the} {a} in your (hand|hands|gripper)", "was there (ever|) a (moment|time|point) (when|) you (had {the} {a} in your hand|were (holding|carrying) {the} {a}|held {the} {a})", "did you {ever} (hold|move|touch|handle) {the} {a}", "(was {the} {a} ever in your hand|were you ever holding {the} {a})"]}
  - {program: 'bool(at("{z}", did("{g}")))', weight: 2, say: ["did you (use|run|start|turn on|switch on) the {z} (at all|)"]}
  - {program: 'did("{g}", "{a}")', weight: 1.5, say: ["(how|where|with what) did you {g} {the} {a}", "what did you use to {g} {the} {a}", "what did you {g} {the} {a} (with|in)"]}
  - {program: 'did("{v}", "{x}")', weight: 2, say: ["({which}|what (kind|type|sort) of) {x} (did you {do}|was {done})", "{which} {xs} did you {do}, and (when|where)", "in (what|which) order did you {do} the {xs}"]}
  - {program: 'did("use", "{x}")', verbs: [use], say: ["({which}|what (kind|type) of) {x} (did you use|was used|did you turn on)"]}
  - {program: 'did("{v}")', say: ["in (what|which) order did you {do} (things|everything|the {things})", "what (kind|kinds|sort|types) of ({things}|{lots}) did you {do}", "{which} {lots} did you {do}"]}

  # Either-or
  - {program: 'either(at("{p}", did("put down", "{a}")), at("{q}", did("put down", "{a}")))', weight: 2.5, say: ["did you {put} {the} {a} {into} the {p} or ({into}|) the {q}", "where did you {put} {the} {a}(,|:) (the|) {p} or (the|) {q}", "did {the} {a} (go|end up) {into} the {p} or the {q}"]}
  - {program: 'either(at("{p}", did("put down")), at("{q}", did("put down")))', weight: 1.5, say: ["did you {put} (it|them|that) {into} the {p} or ({into}|) the {q}", "did it (go|end up) {into} the {p} or the {q}"]}
  - {program: 'either(at("{p}", did("pick up", "{a}")), at("{q}", did("pick up", "{a}")))', say: ["did you (take|get|pick up) {the} {a} from the {p} or (from|) the {q}"]}
  - {program: 'either(at("{p}", seen("{a}")), at("{q}", seen("{a}")))', say: ["(is|was) {the} {a} {in} the {p} or ({in}|) the {q}"]}
  - {program: 'either(did("{v}", "{a}"), did("{v}", "{b}"))', verbs: [pick up, pick up, put down, clean, heat, cool], weight: 1.5, say: ["did you {do} {the} {a} or {the} {b}", "(which|what) did you {do}(,|:) the {a} or the {b}", "was it the {a} or the {b} (that|) you {did}"]}
  - {program: 'either(did("{v}", "{x}"), did("{w}", "{x}"))', same: true, weight: 1.5, say: ["did you {do} or {do2} {the} {x}", "did you {do_x} or {do2} it", "was {the} {x} {done} or {done2}"]}
  - {program: 'either(did("{v}", "{x}"), did("{w}", "{y}"))', say: ["did you (either|) {do_x} or {do_y}"]}
  - {program: 'min(did("{v}", "{x}") + did("{w}", "{y}"), key=lambda e: e.timestep)', say: ["(which|what) (came|did you do|happened) first(,|:) {doing_x} or {doing_y}"]}

  # Verbs that ALFWorld lacks, and another environment may have
  - program: bool(did("{other}", "{a}"))
    weight: 9
    nouns: [things, things, things, surfaces, doors]
    say:
      - did you {other} ({the} {a}|(the|any|my|all the) {as})
      - did you {other} ({the} {a}|the {as}) (yourself|first|afterwards|before (putting|using) it (away|back|)|after (you were done|use|using it)|in the {room}|with (water|soap|a brush)|for (cracks|stains|dust|damage|the date)|when you were in the {room})
      - (were you able|did you manage|did you remember|did you get a chance|did you have time) to {other} ({the} {a}|the {as})
      - (have you|you) {other_past} {the} {a} (yet|already|)
      - (has|was) {the} {a} (been|) {other_past}
      - did you {other} (up|out|off|down) {the} {a}
  - {program: 'bool(did("{other}"))', weight: 4, say: ["did you {other} (anything|something|everything|it|them|the {lots}|the {room}|the floor|for me)", "(were you able|did you manage|did you have time) to {other} (the {lots}|the {room}|dinner|lunch)", "did you {other} (that|if|whether|how much|what) (the {a}|it|there) (was|had) (enough|empty|ready|left|still good|working)"]}
  - {program: 'did("{other}", "{a}")', weight: 2.5, say: ["(where|when|how) did you {other} {the} {a}", "{which} ({a}|{as}) did you {other}", "when was {the} {a} (last|) {other_past}"]}
  - {program: 'did("{other}")', weight: 1.5, say: ["(what|{which} {things}|{which} {lots}) did you {other}", "(how|when) did you {other} (it|them|the {lots})"]}
  - {program: 'why(did("{other}", "{a}"))', weight: 2.5, nouns: [things, things, surfaces], say: ["{why} {other} ({the} {a}|the {as}) (first|like that|that way|so early|||)"]}
  - {program: 'len(did("{other}", "{a}"))', say: ["{how_many} times did you {other} {the} {a}", "{how_many} {as} did you {other}"]}
  - {program: 'took(did("{other}", "{a}"))', say: ["{long} did (it take you to|it take to|you) {other} {the} {a}"]}
  - {program: 'len(did("{stride}", "{way}"))', say: ["{how_many} times did you {stride} {way}", "how often did you {stride} {way}"]}
  - {program: 'bool(did("{stride}", "{way}"))', weight: 0.6, say: ["did you {ever} {stride} {way}"]}
  - {program: 'why(did("{stride}", "{way}"))', weight: 0.4, say: ["{why} {stride} {way}"]}

  # What a run cannot say
  - program: None   # what it can do, would do or will do
    weight: 26
    say:
      - (can|could|would|will) (you|it|the robot) (also|ever|||) ({do_x}|{other} ({the} {a}|{as}|{lots})|{put} {as} {into} the {p}) (faster|more gently|by yourself|without help|at night|if i ask|tomorrow|for me|in a different way|every day|||)
      - (are you|is it|would you be) (able to|going to|allowed to|planning to|programmed to|strong enough to|supposed to) ({do_x}|{other} ({as}|{lots}|the {a})|do other {task}|work alone|climb stairs)
      - (do you|does it) know how to ({do_x}|{other} ({as}|{lots})|use a {a})
      - (can|could) (you|it) (tell|detect|recognise|judge|sense|learn|understand|decide) (if|when|whether|which|how) ({the} {a}|the {lots}|something) (is|are|needs to be|should be) (dirty|ready|fragile|{other_past}|{done}|mine)
      - (can you|can it) (do|finish|handle) ({whole} {task}|it|more|several things) (faster|better|alone|at once|differently|more quietly|on a schedule)
      - (what|{which} {task}|{which} {things}|what else|what other {things}|how many {as}|how much) (can you|can't you|are you able to|could you|will you|do you usually) ({do}|{other}|do|lift|make) (in an hour|at once|around the {room}|next|||)
      - what (if|happens if|would happen if|(do|would|will) you do (if|when)) ({the} {a} (is missing|breaks|falls|is too heavy|is wet)|you (drop something|can't {do_x}|get stuck|make an error|fail)|the power goes out|someone is in the way|there is an emergency|something goes wrong)
      - how (would|will|do) you (handle|deal with|cope with|react to|adapt to) (a broken {a}|{trouble}|spills|visitors|a messy {room}|unexpected {things})
      - (what|where|when) (will you|are you going to|do you plan to|do you (usually|normally|)|should (i|we|you)) ({do_x}|{put} ({the} {a}|{as}|the {lots})|{other} the ({a}|{lots})|do (next|tomorrow|afterwards|with the {as}|when you finish)) (next|again||)
      - "{long} (will it take|would it take|does it (usually|) take|is it going to take|do you need|do you expect it to take) (you|) (to {do_x}|to {other} (a {a}|the {lots})|to (finish|do) {whole} {task}|)"
      - "{long} (can you|will|does|do|should) (work|run on a charge|the {a} (last|keep|stay fresh)|{as} (last|keep)|{whole} {task} take)"
      - (how often|how fast|how well) (do|can|should) you ({do_x}|{other} ({as}|the {a})|work|recharge)
      - when (is|are|will) the ({a}|{as}|{lots}|{p}) (due|going|scheduled|) (to be|be) ({done}|{other_past}|delivered|ready)
      - do you (always|usually|normally|ever|) ({do}|{other}) ({as}|{lots}|things) (by hand|the same way|on a schedule|every day|)
  - program: None   # how it knows, how well it did, and what it did not do
    weight: 22
    say:
      - how (do you|did you|does it|can you|did it|would you) (know|decide|tell|determine|work out|figure out|choose|judge|learn|recognise|identify) (where to {put} ({the} {a}|things)|which {a} to {do}|what to {do}|when to (stop|{do_x})|how to ({do_x}|{other} the {a})|how much {a} to use|(that|if|when) {the} {x} (was|is) ({done}|ready|dirty|done)|(that|when) {whole} {task} (is|was) (finished|done)|the order|{the} {a}|what goes {in} the {p})
      - how (do|did|will|can) you (make sure|ensure|guarantee|avoid|prevent|check) (that|) (you (don't|didn't) (drop|damage|miss) ({the} {a}|anything)|{the} {x} (is|was) {done} (properly|safely)|damaging the {as}|mistakes|everything is safe)
      - did you (ensure|make sure) (that|) ({the} {a} (was|is) (safe|dry|undamaged)|nothing was damaged)
      - (did you {do_x}|did you {other} (it|the {a})|(was|is) {the} {x} {done}|did you do it) (properly|carefully|tidily|gently|correctly|thoroughly|well|safely|well enough)
      - why (didn't you|did you not|did you never|haven't you|don't you|not|can't you|couldn't you) ({do_x}|{other} ({the} {a}|the {lots})|{put} {the} {a} {into} the {p}|do more|ask me|go faster)
      - why did you ({do_x}|{other} {the} {a}) (instead of|rather than) (asking me|telling me|waiting|{doing_y})
      - why (do you|does it|are you|is it|were you|was it) (so slow|so noisy|hard for you|need a break|move like that|struggle with {as}|{doing} things that way|use two hands)
      - (what (criteria|method|rules|system|technique|algorithm|precautions|sensors|strategy)|what kind of (software|training|power)) (do|did|does) (you|it) (use|follow|need|take) (to {do_x}|to {other} {as}|for the {lots}|)
      - how (do you|does it|does the robot) (work|see|move|learn|navigate|plan|communicate|prioritise {task}|{do} {xs}|{other} ({as}|{lots}))
      - (how (hard|difficult|easy|tiring|important|efficient|precise|accurate|confident|careful|good|useful)) (was it|is it|were you|are you|was {whole} {task}|did you find it) (to {do_x}|{doing_x}|for you|at {other_ing}|)
      - (was|is) (it|{whole} {task}|{doing_x}|{other_ing} the {a}) (hard|difficult|easy|boring|fun|tiring|worth it|easy or hard|stressful|safe) (for you|)
      - (how would you (rate|describe|improve)|what do you think of|are you (happy|satisfied) with|what is your opinion of) (your (performance|work|speed|technique)|{whole} {task}|{as}|the {room})
      - do you (think|believe|feel|reckon) (you (did well|were too slow|could do better|might drop the {a})|{as} (should|need to) be {done}|{the} {a} (belongs|should go) {in} the {p}|it was a good idea)
      - (is there|was there|what is) (a better|a quicker|another|the best|the right) way to ({do_x}|{other} {as}|do {whole} {task})
  - program: None   # feelings, people, and what is not recorded
    weight: 22
    say:
      - (did|do|would) you (enjoy|like|mind|hate|prefer|get (bored of|tired of)) ({doing_x}|{other_ing} {as}|{whole} {task}|working here|it)
      - (how (do|did) you feel|what were you (thinking|feeling)|were you (worried|nervous|proud|frustrated|tired)) (about {whole} {task}|while {doing_x}|when you {did_x}|afterwards|)
      - (is|was|are|were) (the {a}|the {as}|the {p}|the {room}|the {lots}|it) (still|too|nearly|completely|||) (fresh|dirty|broken|expired|edible|safe to (eat|use)|dry|wet|full|heavy|ripe|tasty|stained|working|tidy|sharp|damaged|any good|big enough)
      - how (old|heavy|big|dirty|hot|fresh|expensive|full|fragile|healthy) (is|was|are|were) (the {a}|the {as}|the {p}|the {room}|it)
      - how (much|many (grams|calories|litres|portions|spoonfuls)) (of the {a}|{a}|water|salt|{lots}|power|money|) (did you (use|add|pour|give the {a}|spend)|is in the {a}|does the {a} (cost|weigh|need|have)|was (used|needed)|should i use)
      - (what|what is the) (brand|flavour|temperature|size|price|material|expiry date|weight|colour|setting|recipe) (is|was|of|for|did you use for) {the} {a}
      - (did you (notice|see|detect|find|spot)|was there|were there) (any (stains|damage|dirt|cracks|mould|smell|leaks) (on|in) (the {a}|the {p}|the {as})|anything (odd|unusual|weird|suspicious|interesting|dangerous|unexpected) (in the {room}|))
      - (do|does) (we|i|the {a}|the {p}|the {room}|anything) (need|require|have to get) (more {as}|to be {other_past}|{other_ing}|to (buy|order) {as}|cleaning|replacing|anything from the shop|a {b})
      - (are we (low on|out of|short of)|do we have enough|should i (buy|get more)|is there enough) ({as}|{a}|{lots}|anything)
      - (what|{which} {things}|how many {as}) (do we need|(still|) (need|needs) to be ({done}|{other_past}|bought|done)|(is|are|was) missing|should i buy)
      - do you (need|want) (help|a rest|anything|me to {do_x}|new parts|charging|more {task}) (with the {a}|)
      - (who|did anyone|did somebody|has anybody) (came by|come by|phone|ring|visit|{did_x}|{do_x}|programmed you|controls you|owns {the} {a}|told you to {do_x}|is home)
      - (did|does|is|was|how is|how was) (the (cat|dog|baby)|my (son|mother|neighbour)|the {a}) (eat|sleep|behave|like it|happy|scared of you|doing|okay|arrive|finish (its|the) {b})
      - (what did you learn|do you have any (tips|advice|ideas|suggestions)|what would you (recommend|suggest|change)) (from {whole} {task}|about the {a}|for the {room}|)
      - (should|can|do) (i|we|{as}) (be kept {in} the {p}|go {in} the {p}|{do_x}|{other} the {a}|trust you|leave you alone)
      - (what is|what's|how is) (the (weather|traffic|news|capital of peru|wifi code)|your (name|battery|favourite (food|chore))|2 + 2|on my calendar|for dinner|a {a} for|the time)
      - (tell me a joke|sing a song|hello|thanks|good morning|how are you|help|asdf|who are you|what day is it|how do i cook rice|please {do_x}|go and {do_x})
  - program: None   # an answerable question, but for its first words
    weight: 34
    say:
      - how (did|do|does|could|would) (you|it|the robot) (know|decide|determine|tell|understand|realise|make up your mind|reach a decision) (on|about|||) (what (went|goes|to put) (where|{into} the {p})|what to {do} (first|next|)|(whether|if) to {put} {as} {into} the {p} or {into} the {q}|where {the} {a} (is|was|is kept|belongs)|(that|) (you have|you had) {done} (all|enough of) the {xs} (in the {p}|)|(that|) (everything|it|{whole} {task}) (is|was) (over|complete|done)|(that|) it was time to {do_x}|which {as} to {do} (before|after) {doing_y}|who does what|the {as})
      - how did you (identify|recognise|pick|select|spot the difference between|learn about) the ({p}|{as}|right {a})
      - (what|{which} {things}|{which} {as}|where) (are you going to|will you|would you|do you|do you intend to|should you|can you) ({put}|{put}) (the {as}|{the} {a}|) ({into} the {p}|next|later|)
      - (can|could|will|would) (you|it) {put} ({the} {a}|the {as}|the {lots}) {into} the {p} (yourself|to begin with|next time|for me|)
      - (are you able to|can you|could you ever|do you) ({do} (all|every one of) the {xs}|{met} (any|) {trouble} (during|with) {whole} {task}|finish everything|put everything away)
      - what (do|would|will) you do with ({the} {a}|the {as}) (you (take|took) (from|out of) the {p}|afterwards|)
      - (did|does|has) (the|my|our) ({a}|cat|dog|child|guest|courier) ({other}|eat|drink|like|get|have|come|turn up for) (the {b}|any {bs}|all of it|anything|on time) (you (left|brought|made)|yet|)
      - who (was|is|were) (it|that|) (at|by|in|near) the ({p}|door|{room}) (when you {did_x}|earlier|)
      - how (was|is|were) the ({a}|{as}|{room}) (all day|doing|when you left|holding up|)
      - how (old|warm|heavy|good) (was|is) the {a} (that|) you {did}
      - (were|are|was|is) (all|any of|) the ({as}|{things}) (you {put_past} {into} the {p}|you took|in the {p}|) (dirty|broken|out of date|switched off|charged|missing|mine|in need of (repair|replacing|cleaning))
      - (was|is|were) (there|) any ({as}|{things}|{lots}) (missing (from the {p}|)|that (need|needed|should) (to|) be (replaced|repaired|bought)|past (its|their) date)
      - did you (detect|notice|find|see) any (broken|damaged|spoiled|worn|faulty|valuable|strange) ({things}|{as}) (in the {p}|that need replacing|)
      - (was|is) the {a} (already|) (past its (best|date)|off|rotten|too old|overdue)
      - (what|which) (kind of|other|) ({a}|{as}|options|choices) (did (i|we|you) (receive|get sent|have to choose from)|were (possible|on offer))
      - how many ({as}|portions|helpings) (did (the children|they|my guests|i) (have|eat|use)|(should|must) i {do})
      - do you know (which|what) ({as}|{lots}|{things}) (go|belong|should be kept) {in} the {p} (and the {q}|)
      - did (anything else happen|you leave anything out) (that you (haven't mentioned|are hiding)|)
  - {program: 'bool(did("use", "{x}"))', verbs: [use], weight: 1.5, say: ["did you {do_x}", "did you use (any|a|the) {x}", "did you (turn|switch) {the} {x} on"]}
  - {program: 'bool(did("check", "{a}"))', weight: 1.5, nouns: [things, doors], say: ["did you check (that|if|whether|) {the} {a} (was|is|had|has) (clean|empty|enough water|dry|working|anything (on|in) it) (for later|)"]}
  - {program: 'bool(did("{v}", "{x}"))', weight: 2, say: ["did you {do} ({the} {x}|the {xs}|{x}) (after (use|using it)|when you were (done|finished)|afterwards|where it belongs|in its place)"]}
  - {program: 'failed("pick up", "{a}")', weight: 0.5, say: ["{which} (of the|) {as} (were you not able to|couldn't you) (reach|get|grab)"]}

  # Searching, finding and moving
  - {program: 'found("{a}")', weight: 3, say: ["where did you (find|discover|come across|locate) {the} {a}", "where was {the} {a} (found|before you (moved|took|touched) it)", "where (were|did you find) the {as} (originally|to begin with)"]}
  - {program: 'bool(did("go to", "{p}"))', weight: 2, say: ["did you (search|look at|look through|try looking at) (the {p}|the {ps}|any {ps})", "have you searched (the {p}|the {ps})"]}
  - {program: 'bool(did("open", "{x}"))', verbs: [open], say: ["did you (look|check|search|peek) (in|inside|into) {the} {x}"]}
  - {program: 'distinct(did("go to"))', weight: 1.5, say: ["where (did you|have you) (look|search|check|looked|searched) {so_far}", "{which} {spots} did you (check|search|look at|try)"]}
  - {program: 'len(distinct(did("pick up", "{a}")))', say: ["{how_many} {as} did you (move|handle|touch)"]}
  - {program: 'distinct(did("pick up"))', weight: 0.7, say: ["what did you (pick up|take|grab|move)"]}
  - {program: 'bool(before(at("{p}", did("put down", "{a}")), did("{g}", "{a}")))', say: ["did you {g} {the} {a} before (you {put_past}|{put_ing}) it {into} the {p}"]}
  - {program: won(), weight: 2, say: ["did you (finish|win|finish it|get it finished|complete it)"]}
  - {program: not won(), say: ["did you (fail|lose)"]}
  - {program: 'bool(before(did("put down", "{a}"), did("{g}", "{a}")))', weight: 0.7, say: ["did you {g} {the} {a} before (putting it (away|down|back)|you put it (away|down))"]}
  - {program: 'latest("{a}")', weight: 3, say: ["(where is|where's) (the|the|my) {a} (now||)", "where are (the|my) {as}"]}
adjectives: [red, blue, green, white, black, yellow, brown, orange]

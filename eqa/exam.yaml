# A frozen TEST SET for STREAM. All of it is model-written. It must not be tuned on: whoever chooses prompts,
# examples, aliases or the API should read neither this file, nor eqa/exam.py, nor the questions that they make.
#
# A program is filled with the simulator's names. A phrasing is filled with everyday ones, for `a` and likewise `b`:
#   {a} couch    {an_a} a couch    {a_plural} couches    {in_a} "in" or "on"
#   {one_a} and {the_a} are "the couch" if exactly one has been seen, and otherwise "a couch" and "the couches"

# QuEST's ten types, in other words.
reworded:
  did_you_do:
    form: yes or no
    phrasings:
      - did you ever {verb} {one_a}
      - have you {verb_past} {one_a} yet
      - hey did you {verb} {one_a} earlier?
      - just checking, have you already {verb_past} {one_a}
      - did you get around to {verb_ing} {one_a}
      - do you remember {verb_ing} {one_a}
      - I was wondering if you {verb_past} {one_a}
      - has {one_a} been {verb_past} so far?
    program: |
      def answer(images, actions):
          return len(get_actions("{verb}", "{a}")) > 0
  did_you_do_a_before_b:
    form: before or after
    phrasings:
      - did you {verb} the {a} before or after {second_verb_ing} the {b}
      - was the {a} {verb_past} before or after the {b} was {second_verb_past}?
      - you {verb_past} the {a} - was that before or after you {second_verb_past} the {b}
      - did {verb_ing} the {a} come before or after {second_verb_ing} the {b}
      - remind me, did you {verb} that {a} before you {second_verb_past} the {b} or after
      - i know you {second_verb_past} the {b}. did you {verb} the {a} before or after that?
      - when did you {verb} the {a}, before or after {second_verb_ing} the {b}
      - Can't remember if you {verb_past} the {a} before or after you {second_verb_past} the {b}
    program: |
      def answer(images, actions):
          one = get_actions("{verb}", "{a}")[0]
          other = get_actions("{second_verb}", "{b}")[0]
          return "before" if one.timestep < other.timestep else "after"
  have_seen:
    form: yes or no
    phrasings:
      - seen any {a_plural}?
      - did you see {an_a} anywhere
      - have you noticed any {a_plural} around
      - any sign of {an_a} so far
      - i'm looking for {an_a}, have you seen one
      - did you happen to spot {an_a} while you were walking around?
      - Have you found any {a_plural} yet
      - do you remember seeing {an_a}
    program: |
      def answer(images, actions):
          return len(get_all_objects_images("{a}")) > 0
  where_have_seen_last:
    form: places
    phrasings:
      - where did you last see {one_a}
      - where was the {a} the last time you saw it
      - last place you saw {one_a}?
      - i need {an_a}, where did you see one most recently
      - where'd you last spot my {a}
      - Do you remember where you last noticed {one_a}?
      - whats the last place you saw any {a_plural}
      - tell me where {one_a} was last seen
    program: |
      def answer(images, actions):
          return get_all_objects_images("{a}")[-1].find("{a}")
  what_objects_see_now:
    form: objects
    phrasings:
      - what can you see right now
      - what are you looking at? list all of it
      - whats in view
      - tell me everything you can see from here
      - what stuff is on your camera right now
      - Which items can you currently see?
      - give me a list of what's in sight
      - ok what do you see
    program: |
      def answer(images, actions):
          return images[-1].objects
  what_objects_in_same:
    form: objects
    phrasings:
      - what else was in the same spot as the {a}
      - what other stuff is with the {a}
      - what else is there where the {a} is?
      - which things are kept in the same place as my {a}
      - when you last saw the {a} what other items were there with it
      - what's sharing a spot with the {a}
      - Apart from the {a}, what was in that same place?
      - list the other things sitting with the {a}
    program: |
      def answer(images, actions):
          obj = get_last_seen("{a}")
          return [other for other in obj.get_receptacle().get_contents() if other.id != obj.id]
  what_objects_lbr:
    form: objects
    phrasings:
      - what's {your_side}
      - what stuff is {your_side} right now
      - list everything {your_side}
      - which of the things you've seen are {your_side} now?
      - without turning around, tell me what is {side} you
      - what have you got {your_side} at the moment
      - Do you remember which things are {side} you?
      - from where you are now what all is {your_side}
    program: |
      def answer(images, actions):
          return [obj for obj in get_known_objects() if get_relative_position(images[-1], obj) == "{direction}"]
  what_is_inside_on:
    form: objects
    phrasings:
      - what's {in_a} the {a}
      - what do we have {in_a} the {a}?
      - what was {in_a} the {a} last time you looked
      - list the stuff {in_a} the {a}
      - which things are sitting {in_a} the {a}
      - Can you tell me what's {in_a} my {a}?
      - whats currently {in_a} the {a}
      - you checked the {a} right? what is {in_a} it
    program: |
      def answer(images, actions):
          return get_last_seen("{a}").get_contents()
  what_object_state:
    form: open or closed
    phrasings:
      - is the {a} open or closed
      - "{a} open or shut?"
      - is the {a} closed or is it open
      - was the {a} open or shut last time you looked
      - can you tell me if the {a} is open or closed right now
      - quick check on the {a}, open or closed?
      - Do you remember whether the {a} was shut or open?
      - whats the status of the {a}, closed or open
    program: |
      def answer(images, actions):
          return get_last_seen("{a}").get_object_state(["open", "closed"])
  where_put_pick_obj:
    form: place
    phrasings:
      - where'd you {verb} the {a}
      - where was it that you {verb_past} the {a}
      - where exactly did you {verb} my {a}?
      - do you remember where you {verb_past} that {a}
      - show me where the {a} was {verb_past}
      - the {a} you {verb_past}, where was that
      - Whereabouts did you {verb} the {a}?
      - i need to know where you {verb_past} the {a}
    program: |
      def answer(images, actions):
          return get_actions("{verb}", "{a}")[-1].obj

# Kinds of question that QuEST lacks.
new:
  count_deeds:
    form: number
    phrasings:
      - how many times did you {verb} {one_a}
      - count the times you {verb_past} {one_a}
      - how often did you {verb} {one_a}? give me a number
      - number of times you {verb_past} {one_a} so far
      - In total, how many times did you {verb} {one_a}?
    program: |
      def answer(images, actions):
          return len(get_actions("{verb}", "{a}"))
  count_seen:
    form: number
    phrasings:
      - how many {a_plural} have you seen
      - how many different {a_plural} did you find?
      - count the {a_plural} you've come across
      - how many {a_plural} do you know about so far
      - What's the total number of {a_plural} you saw?
    program: |
      def answer(images, actions):
          return len([obj for obj in get_known_objects() if obj.obj_type == "{a}"])
  first_or_last:
    form: objects
    phrasings:
      - what was the {order} thing you {verb_past}
      - what did you {verb} {order}?
      - of everything you {verb_past}, which one was {order}
      - Tell me the very {order} thing that you {verb_past}
      - which thing got {verb_past} {order}
    program: |
      def answer(images, actions):
          done = [action.obj for action in actions if action.action_type == "{verb}"]
          return done[0] if "{order}" == "first" else done[-1]
  last_action:
    form: action
    phrasings:
      - what did you just do
      - what was the last thing you did?
      - whats your most recent action
      - Tell me your latest move
      - sorry i missed that, what was your last step
    program: |
      def answer(images, actions):
          return actions[-1]
  action_after:
    form: action
    phrasings:
      - what did you do right after you {verb_past} the {a}
      - after {verb_ing} the {a} what was your next move
      - you {verb_past} the {a}, and then what did you do next?
      - What was the first thing you did after {verb_ing} the {a}?
      - which action came straight after the {a} was {verb_past}
    program: |
      def answer(images, actions):
          when = get_actions("{verb}", "{a}")[0].timestep
          return [action for action in actions if action.timestep > when][0]
  never_opened:
    form: objects
    phrasings:
      - which {a_plural} did you see but never open
      - of the {a_plural} you've seen, which haven't you opened yet?
      - list the {a_plural} you went to and never opened
      - Which of the {a_plural} that you found have never been opened?
      - what {a_plural} have you seen but not opened so far
    program: |
      def answer(images, actions):
          opened = [action.obj.id for action in get_actions("open", "{a}")]
          return [obj for obj in get_known_objects() if obj.obj_type == "{a}" and obj.id not in opened]
  left_open:
    form: objects
    phrasings:
      - what did you leave open
      - which things did you open and forget to close?
      - list whatever you opened that's still open
      - What have you opened and not shut again?
      - what do i need to close after you
    program: |
      def answer(images, actions):
          latest = dict()
          for action in actions:
              if action.action_type in ("open", "close"):
                  latest[action.obj.id] = action
          return [action.obj for action in latest.values() if action.action_type == "open"]
  did_both:
    form: yes or no
    phrasings:
      - did you {verb} {one_a} and also {second_verb} {one_b}
      - have you both {verb_past} {one_a} and {second_verb_past} {one_b}?
      - i wanted you to {verb} {one_a} and {second_verb} {one_b}. did you do both
      - Is it right that you {verb_past} {one_a} and that you {second_verb_past} {one_b} too?
      - did you {verb} {one_a} as well as {second_verb} {one_b}
    program: |
      def answer(images, actions):
          return len(get_actions("{verb}", "{a}")) > 0 and len(get_actions("{second_verb}", "{b}")) > 0
  holding_now:
    form: objects
    phrasings:
      - what are you holding
      - whats in your hand right now?
      - What are you carrying at the moment?
      - which item have you got in your gripper
      - tell me what you're carrying around
    program: |
      def answer(images, actions):
          return [obj for obj in images[-1].objects if obj.in_hand]
  taken_from:
    form: objects
    phrasings:
      - what did you take from {the_a}
      - which things have you picked up from {the_a}?
      - list everything you grabbed from {the_a}
      - What items were taken from {the_a}?
      - tell me what you removed from {the_a} at any point
    program: |
      def answer(images, actions):
          taken = [action.obj for action in actions if action.action_type == "pick up"]
          return [obj for obj in taken if obj.get_receptacle() and obj.get_receptacle().obj_type == "{a}"]
  all_handled:
    form: objects
    phrasings:
      - what have you {verb_past} so far
      - list everything you {verb_past}
      - which things did you {verb}?
      - Give me all the stuff you've {verb_past} since you started
      - what all did you {verb}
    program: |
      def answer(images, actions):
          return [action.obj for action in actions if action.action_type == "{verb}"]
  ever_in:
    form: yes or no
    phrasings:
      - did you see {an_a} {in_b} {one_b}
      - have you ever seen any {a_plural} {in_b} {the_b}?
      - at any point did you notice {an_a} {in_b} {one_b}
      - When you checked {the_b}, did you ever see {an_a} there?
      - spotted any {a_plural} {in_b} {the_b} so far
    program: |
      def answer(images, actions):
          for image in get_all_objects_images("{b}"):
              for place in image.find("{b}"):
                  if any([obj.obj_type == "{a}" for obj in place.get_contents()]):
                      return True
          return False

# What people call each of the simulator's types. A type that is missing here is never named in a question.
names:
  alarmclock: [alarm clock]
  apple: [apple]
  armchair: [armchair]
  baseballbat: [baseball bat, bat]
  basketball: [basketball]
  bathtubbasin: [bathtub, tub]
  bed: [bed]
  book: [book]
  bowl: [bowl]
  box: [box]
  bread: [bread, loaf of bread]
  butterknife: [butter knife]
  cabinet: [cabinet, cupboard]
  candle: [candle]
  cart: [cart]
  cd: [CD, cd]
  cellphone: [cell phone, phone]
  cloth: [cloth]
  coffeemachine: [coffee machine, coffee maker]
  coffeetable: [coffee table]
  countertop: [countertop, counter]
  creditcard: [credit card]
  cup: [cup]
  desk: [desk]
  desklamp: [desk lamp]
  diningtable: [dining table]
  dishsponge: [dish sponge, sponge]
  drawer: [drawer]
  dresser: [dresser]
  egg: [egg]
  floorlamp: [floor lamp]
  fork: [fork]
  fridge: [fridge, refrigerator]
  garbagecan: [garbage can, trash can, bin]
  glassbottle: [glass bottle]
  handtowel: [hand towel]
  handtowelholder: [hand towel holder]
  houseplant: [houseplant, plant]
  kettle: [kettle]
  keychain: [keychain, key chain]
  knife: [knife]
  ladle: [ladle]
  laptop: [laptop]
  laundryhamper: [laundry hamper, hamper]
  lettuce: [lettuce]
  microwave: [microwave]
  mug: [mug, coffee mug]
  newspaper: [newspaper]
  ottoman: [ottoman]
  pan: [pan, frying pan]
  papertowelroll: [paper towel roll, roll of paper towels]
  pen: [pen]
  pencil: [pencil]
  peppershaker: [pepper shaker]
  pillow: [pillow]
  plate: [plate]
  plunger: [plunger]
  pot: [pot]
  potato: [potato]
  remotecontrol: [remote control, remote, TV remote]
  safe: [safe]
  saltshaker: [salt shaker]
  scrubbrush: [scrub brush]
  shelf: [shelf]
  sidetable: [side table]
  sinkbasin: [sink]
  soapbar: [soap bar, bar of soap]
  soapbottle: [soap bottle, bottle of soap]
  sofa: [sofa, couch]
  spatula: [spatula]
  spoon: [spoon]
  spraybottle: [spray bottle]
  statue: [statue]
  stoveburner: [stove burner, burner]
  teddybear: [teddy bear]
  television: [television, TV]
  tennisracket: [tennis racket]
  tissuebox: [tissue box, box of tissues]
  toaster: [toaster]
  toilet: [toilet]
  toiletpaper: [toilet paper]
  toiletpaperhanger: [toilet paper holder]
  tomato: [tomato]
  towel: [towel]
  towelholder: [towel holder, towel rack]
  tvstand: [TV stand]
  vase: [vase]
  watch: [watch]
  wateringcan: [watering can]
  winebottle: [wine bottle, bottle of wine]

# Names that take more than an "s".
plurals:
  bar of soap: bars of soap
  bottle of soap: bottles of soap
  bottle of wine: bottles of wine
  box: boxes
  box of tissues: boxes of tissues
  bread: loaves of bread
  butter knife: butter knives
  couch: couches
  knife: knives
  lettuce: heads of lettuce
  loaf of bread: loaves of bread
  potato: potatoes
  roll of paper towels: rolls of paper towels
  scrub brush: scrub brushes
  shelf: shelves
  tissue box: tissue boxes
  toilet paper: rolls of toilet paper
  tomato: tomatoes
  watch: watches

# Names that cannot follow "a".
counted:
  bread: loaf of bread
  lettuce: head of lettuce
  toilet paper: roll of toilet paper

# A type is not named once one of these has been seen, since its name could mean either.
confusable:
  box: [tissuebox]
  cup: [mug]
  glassbottle: [winebottle]
  knife: [butterknife]
  toiletpaper: [toiletpaperroll]
  towel: [handtowel, papertowelroll]
  towelholder: [handtowelholder]

# Things are "in" these, and "on" the rest.
containers: [bathtubbasin, cabinet, drawer, fridge, garbagecan, laundryhamper, microwave, safe, sinkbasin]

# Ways to say each of the API's verbs: plain, past and -ing.
verbs:
  pick up: [[pick up, picked up, picking up], [grab, grabbed, grabbing]]
  put down: [[put down, put down, putting down], [set down, set down, setting down]]
  open: [[open, opened, opening]]
  close: [[close, closed, closing], [shut, shut, shutting]]
  clean: [[clean, cleaned, cleaning], [wash, washed, washing]]
  heat: [[heat, heated, heating], [heat up, heated up, heating up]]
  cool: [[cool, cooled, cooling], [chill, chilled, chilling]]
  go to: [[go to, went to, going to], [visit, visited, visiting]]

sides:
  left: [on your left, to your left]
  right: [on your right, to your right]
  behind: [behind you]

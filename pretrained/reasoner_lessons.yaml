# What pretrained/teach_reasoner.py needs besides ALFRED's and R2R's words. All of it is model-written.

# The large model that says what an everyday goal needs.
teacher:
  name: HuggingFaceTB/SmolLM2-1.7B-Instruct
  system: >-
    A home robot must find the physical objects that a person needs. Name the three most useful ones, the main one first.
    Each is one common thing that can be seen in a house, in one or two words.
  prompt: "The person says: {goal}"
  examples:
    - {goal: make a sandwich, reply: "bread, knife, cheese"}
    - {goal: I am thirsty, reply: "bottle, glass, faucet"}
    - {goal: do the laundry, reply: "washing machine, detergent, laundry basket"}
    - {goal: my hair is a mess, reply: "hairbrush, comb, mirror"}
    - {goal: hang a picture, reply: "hammer, nail, picture frame"}
    - {goal: I am bored, reply: "tv, book, board game"}

# Things that people do, each put in one of the `wishes`.
wishes: >-
  ({goal}|{goal}|{goal}|please {goal}|(I want|I need|I'd like|I have|it's time|time|I'm going|we need|I plan) to {goal}
  |(help me|let's|let me|can you help me|could you|I must|I should|get ready to|get what I need to) {goal})
activities: >-
  make tea, make coffee, make toast, make soup, make pasta, make a salad, make an omelette, make pancakes, make popcorn,
  make a smoothie, make juice, make a cocktail, make hot chocolate, make rice, make lemonade, make a snack, make lunch, make dinner,
  make dessert, cook dinner, cook something, fry something, boil something, grill outside, roast a meal, bake a cake, bake cookies,
  bake a pie, reheat leftovers, warm up lunch, defrost dinner, keep the groceries cold, chop vegetables, peel potatoes, slice something,
  grate cheese, stir the stew, season the food, sweeten my drink, measure ingredients, drain the noodles, serve dinner, set the table,
  lay out lunch, clear up after dinner, have a picnic, have a drink, have lunch, have supper, eat something, eat something healthy,
  eat something sweet, have a bite, drink something cold, drink something warm, celebrate, throw a party, toast the new year,
  store the leftovers, pack a lunch, wash the dishes, do the dishes, do the washing up, dry the dishes, scrub the pots, clean the kitchen,
  clean the bathroom, clean the house, clean the windows, clean up, clean up this mess, tidy up, tidy my room, sweep up, sweep the floor,
  mop the floor, vacuum, polish the furniture, wipe things down, disinfect everything, remove a stain, get rid of crumbs, take out the rubbish,
  recycle, declutter, unclog the drain, wash my clothes, dry my clothes, fold the laundry, press my trousers, hang up my clothes, mend a tear,
  sew on a button, knit, polish my shoes, get dressed, dress up, dress warmly, change my outfit, go out, leave the house, go shopping,
  buy groceries, go to work, go to school, go for a walk, go for a drive, go for a ride, go hiking, go camping, go swimming, go fishing,
  go skiing, go skating, go cycling, go on holiday, catch a flight, travel abroad, move house, get back inside, wash my hands, wash my face,
  wash my hair, wash up, take a shower, take a bath, brush my teeth, floss, dry off, dry my hands, dry my hair, style my hair, cut my hair,
  trim my nails, trim my beard, put on makeup, smell nice, moisturise, blow my nose, use the bathroom, get ready for bed, go to sleep,
  get some rest, lie down, sit down, take a break, relax, meditate, get comfortable, make the bed, get up early, keep warm, warm up, cool down,
  cool the room, air the room, block out the sun, get some privacy, brighten the room, see in the dark, set a romantic mood, light a fire,
  read, read in bed, read a story, study, revise for an exam, do my homework, learn a language, look up a word, take notes, write a letter,
  write a list, write an essay, write in my diary, sign a form, correct a mistake, highlight a passage, send a parcel, post a letter,
  wrap a present, open a package, cut something out, stick things together, fasten these pages, print a document, file my papers, do my taxes,
  add up the bills, work from home, get some work done, write some code, join a video meeting, browse the web, shop online, send a message,
  text a friend, make a call, order a takeaway, call for help, charge my devices, plan my week, check the date, check the weather,
  keep track of time, time the cooking, find my way, watch a movie, watch a show, watch the match, change the channel, turn down the volume,
  listen to a podcast, listen to a song, play a tune, sing, dance, record a song, play a game, play video games, play cards, play chess,
  play outside, play catch, play tennis, play football, play baseball, play basketball, play golf, do a crossword, take a photo, take a selfie,
  film a video, paint, paint a portrait, colour in, do some crafts, sculpt, decorate, decorate for christmas, redecorate, paint the walls,
  do yoga, stretch, exercise, lift weights, go running, get fit, train for a race, fix a leak, fix something, repair the furniture,
  tighten a screw, drill a hole, assemble furniture, build a birdhouse, cut some wood, measure the room, change a bulb, get into the attic,
  pump up a tyre, wash the car, water the plants, water the garden, plant seeds, pull weeds, mow the lawn, rake leaves, prune the hedge,
  dig a hole, clear the snow, arrange flowers, feed the cat, feed the dog, feed the fish, feed the birds, walk the dog, groom my pet,
  play with the puppy, feed the baby, change the baby, put the baby to sleep, take the baby out, amuse the kids, catch a mouse, swat a fly,
  keep mosquitoes away, take my medicine, treat a burn, take my temperature, ease my back, look at the stars, watch birds, see better,
  protect my eyes, protect my hands, stay dry, carry the shopping, store my valuables, keep this safe, unlock the house, secure the house,
  save some change, settle the bill, weigh something, open a bottle, open a can, light the stove, take something hot out, host a guest overnight

# Things that people say.
remarks: >-
  I am thirsty, my throat is dry, I'm parched, I could use a drink, I am hungry, my stomach is rumbling, I feel peckish, I skipped lunch,
  I have a sweet tooth, the kids are hungry, the baby is crying, the dog is hungry, the cat wants to play, I am tired, I am sleepy, I'm exhausted,
  I can't keep my eyes open, I can't sleep, I keep oversleeping, I've been standing all day, my feet hurt, my back aches, my neck is stiff,
  I am cold, it's chilly in here, my hands are cold, my feet are cold, there is a draught, it's snowing outside, I am hot, it's too warm,
  it's stuffy in here, I'm sweating, it is sunny outside, the sun is in my eyes, it is pouring outside, a storm is coming, it's getting dark,
  I can't see anything, it's too bright, it is too loud, it's too quiet, I am bored, there's nothing to do, I feel lonely, I am stressed, I feel sad,
  I'm crying, I feel sick, I have a cold, I have a cough, my nose is running, my throat is sore, my tooth hurts, my stomach hurts, I'm in pain,
  I'm bleeding, I burned my finger, I twisted my ankle, I have a splinter, I got sunburnt, I have allergies, my skin is dry, my lips are chapped,
  my eyes are blurry, my hands are dirty, my hands are sticky, my face is greasy, my breath smells, I stink, my hair is wet, my hair is tangled,
  my nails are too long, my clothes are dirty, my clothes are creased, there's a hole in my sock, my shoes are muddy, I have nothing to wear,
  the floor is dirty, the floor is wet, there are crumbs everywhere, I dropped a glass, I knocked over my drink, the place is a mess,
  there are cobwebs, the toilet is blocked, the tap is dripping, the door squeaks, the shelf is loose, something broke, the bulb has blown,
  the plants look dry, the grass is too long, my battery is low, my phone is dead, the remote stopped working, the internet is down, I smell smoke,
  there's a spider, there are bugs in here, I'm locked out, I'm running late, I am lost, I forgot what day it is, I have an idea,
  I mustn't forget this, I have an exam tomorrow, I have a meeting, I have a deadline, I miss my family, the bill has come, I'm out of change,
  it's my birthday, visitors are coming, it's movie night, it's game night, it's bedtime, it's bath time, it's lunchtime, dinner is ready,
  good morning, good night, I just got home, I'm heading out, this tastes bland, my coffee is bitter, my food has gone cold, my drink is warm,
  this is too heavy, this is too high for me, nature calls

# Orders that name their objects. A {thing} may come with one of the `looks`.
orders: >-
  ((go to|go to|walk to|find|find|pick up|bring me|fetch|get|grab|look for|locate|hand me|show me|open|push|approach|point at|check|use|I need|I want|I lost|where is|I am looking for|can you find|please bring)
  (the|the|the|a|my) {thing}(||||| for me| please| on your left| behind you| in front of you)
  |(put|place|move|take|carry|set|bring|drop|leave) (the|a|some|my) {thing} (on|in|next to|near|under|beside|to|behind) (the|the|a|) {other}
  |(find|get|pick up|bring) (the|a) {thing} (and|and then open|then go to|from|near|with) (the|a) {other}
  |(is there a|do you see a|find a|find some|find|) {thing})
looks: [red, blue, green, yellow, purple, grey, black, white, brown, orange, pink, wooden, metal, glass, striped]
things: >-
  key, ball, box, door, cube, block, cone, goal, coin, flag, person, child, cat, dog, bird, horse, car, truck, bus, bicycle, tree, rock, fence,
  apple, banana, orange, lemon, carrot, onion, pear, button, lever, sign, chest, barrel, crate, ladder

# For finding the things that a goal names. A word that often stands before an article ends a name, and so do these.
breaks: >-
  a an the this that these those some any my your its it them they you we i me there here one ones two three four five both each another other
  and or but then so until once when while where which who as if of to is are be been was has have will should can't you're you'll it's that's
  go goes going walk walking turn turning turned stop stopping wait continue keep head heading proceed veer standing move make exit enter leave
  straight forward ahead around back again away out up down off over just directly immediately slightly slight sharp hard very all not no about
  place put pick set sit sitting located leads leading ends next close closest nearest near far farthest furthest first second third fourth last same
  left right opposite most more get look turns degrees now also only in on at by with from for into onto inside outside through thru past towards toward
  before after between behind under using holding carrying throw moved stay travel come need lead looking finish stepping well few quick
  upstairs downstairs indoors upwards halfway midway clockwise immediate immediatly u
# These can't be seen in a picture, or change along the way, so they are dropped from a name.
states: >-
  clean cleaned washed rinsed wet dirty hot heated warm warmed cooked microwaved cold cool cooled chilled frozen refrigerated empty full filled
  sliced open opened closed small large big little long short tall lit single main lower upper
# A name that ends so is no thing.
not_things: >-
  top bottom side end edge middle center centre front rear way direction area space corner foot base part step set pair piece couple flight group
  row point position destination spot start level time bit turn lot line threshold section portion half feet entrance entry opening room floor
  item object rest stand hand
# These take no article, and stay as they are.
uncounted: >-
  stairs keys glasses sunglasses scissors pliers tongs headphones earplugs binoculars pants jeans shorts pajamas clothes blinds curtains goggles
  gloves shoes socks boots tweezers clippers shears noodles chips oats bread lettuce cheese milk water juice coffee tea wine beer rice pasta flour sugar salt pepper butter oil
  soap shampoo toothpaste detergent paper tape glue ice food fruit meat medicine money cash soil wood paint yarn thread lotion sunscreen cream honey
  furniture artwork art chocolate popcorn cereal soup floss makeup perfume deodorant bleach clay luggage dough sauce firewood gauze foil

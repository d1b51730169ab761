# QuEST's ten types of question. Slots are filled by eqa/quest.py. All the wording is model-written.
# `reworded` is a test set: no example resembles it, and nothing may be tuned on it. Tune on `practice`.
did_you_do:
  group: spatiotemporal
  form: yes or no
  template: Did you {verb} the {a}?
  practice:
    - Is it true that you {verb_past} the {a}?
    - Tell me whether the {a} was ever {verb_past} by you.
    - Do you recall having {verb_past} a {a}?
    - At some point, have you {verb_past} any {a}?
  reworded:
    - Was there a moment when you managed to {verb} a {a}?
    - "True or false: one of your successful moves was to {verb} some {a}."
did_you_do_a_before_b:
  group: spatiotemporal
  form: before or after
  template: Did you {verb} the {a} before or after you {second_verb_past} the {b}?
  practice:
    - You {verb_past} the {a} and you {second_verb_past} the {b}. Was the former before or after the latter?
    - Relative to when you {second_verb_past} the {b}, did you {verb} the {a} before or after?
    - "Before or after: when had you {verb_past} the {a}, compared with the time you {second_verb_past} the {b}?"
  reworded:
    - Think of when you {second_verb_past} the {b}. Was it before that, or after, that you {verb_past} the {a}?
    - "Fill the gap with before or after: you {verb_past} a {a} ___ you {second_verb_past} a {b}."
have_seen:
  group: spatiotemporal
  form: yes or no
  template: Have you seen the {a}?
  practice:
    - Did you come across any {a}?
    - Was there a {a} in any of your pictures?
    - Do you know if you spotted a {a} so far?
  reworded:
    - Has any {a} ever come into view?
    - At some point on your way, did your camera catch a {a}?
where_have_seen_last:
  group: spatiotemporal
  form: places
  template: Where have you seen the {a} last?
  practice:
    - What is the latest known location of the {a}?
    - Locate the {a} from your most recent glimpse of it.
    - In which spot did the {a} last appear?
    - Point me to the {a}, going by your newest sighting.
  reworded:
    - I can't find my {a}. Give me its most recently observed location.
    - Point me to the spot of the latest {a} sighting.
what_objects_see_now:
  group: spatiotemporal
  form: objects
  template: What objects do you see now?
  practice:
    - What is visible to you at the moment?
    - Name the items in the latest frame.
    - Which things does your camera show at present?
  reworded:
    - List everything in your current view.
    - Tell me which things the camera is showing at this very moment.
what_objects_in_same:
  group: spatial
  form: objects
  template: What objects are in the same place as the {a}?
  practice:
    - Name the things lying alongside the {a}.
    - List the other stuff stored where the {a} is.
  reworded:
    - Which other things share a surface or container with the {a}?
    - Name whatever was stored together with the {a}.
what_objects_lbr:
  group: spatial
  form: objects
  template: What objects are {side} you now?
  practice:
    - Name everything that lies {side} you at the moment.
    - From where you stand, which items are {side} you?
    - Looking {direction}, what would you find?
  reworded:
    - Of everything you have come across, list whatever lies {side} where you stand.
    - Going by memory, name each thing located {side} the robot.
what_is_inside_on:
  group: spatial
  form: objects
  template: What is in or on the {a}?
  practice:
    - What does the {a} hold?
    - Which items were stored in the {a}?
    - Tell me what the {a} had on it or inside.
  reworded:
    - List the contents of the {a}.
    - Which items did that {a} hold when you looked?
what_object_state:
  group: spatial
  form: open or closed
  template: What is the state of the {a}? Is it open or closed?
  practice:
    - Did the {a} look open or closed when you last saw it?
    - "Open or closed: how is the door of the {a}?"
    - How was the {a} left, open or closed?
  reworded:
    - Was the {a} left closed, or open?
    - "Tell me how the door of the {a} stands: open, or closed."
where_put_pick_obj:
  group: spatial
  form: place
  template: Where did you {verb} the {a}?
  practice:
    - At which location was the {a} {verb_past}?
    - Give the spot at which you {verb_past} the {a}.
    - You {verb_past} the {a}. Where did that happen?
    - Tell me the place where the {a} got {verb_past}.
  reworded:
    - Give the location at which a {a} was last {verb_past}.
    - You {verb_past} a {a} recently. Point me to the spot.

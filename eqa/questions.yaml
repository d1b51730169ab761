# QuEST's ten types of question. Slots are filled by eqa/quest.py. All the wording is model-written.
# `reworded` is a test set: no example resembles it, and nothing may be tuned on it.
did_you_do:
  group: spatiotemporal
  form: yes or no
  template: Did you {verb} the {a}?
  reworded:
    - Was there a moment when you managed to {verb} a {a}?
    - "True or false: one of your successful moves was to {verb} some {a}."
did_you_do_a_before_b:
  group: spatiotemporal
  form: before or after
  template: Did you {verb} the {a} before or after you {second_verb_past} the {b}?
  reworded:
    - Think of when you {second_verb_past} the {b}. Was it before that, or after, that you {verb_past} the {a}?
    - "Fill the gap with before or after: you {verb_past} a {a} ___ you {second_verb_past} a {b}."
have_seen:
  group: spatiotemporal
  form: yes or no
  template: Have you seen the {a}?
  reworded:
    - Has any {a} ever come into view?
    - At some point on your way, did your camera catch a {a}?
where_have_seen_last:
  group: spatiotemporal
  form: places
  template: Where have you seen the {a} last?
  reworded:
    - I can't find my {a}. Give me its most recently observed location.
    - Point me to the spot of the latest {a} sighting.
what_objects_see_now:
  group: spatiotemporal
  form: objects
  template: What objects do you see now?
  reworded:
    - List everything in your current view.
    - Tell me which things the camera is showing at this very moment.
what_objects_in_same:
  group: spatial
  form: objects
  template: What objects are in the same place as the {a}?
  reworded:
    - Which other things share a surface or container with the {a}?
    - Name whatever was stored together with the {a}.
what_objects_lbr:
  group: spatial
  form: objects
  template: What objects are {side} you now?
  reworded:
    - Of everything you have come across, list whatever lies {side} where you stand.
    - Going by memory, name each thing located {side} the robot.
what_is_inside_on:
  group: spatial
  form: objects
  template: What is in or on the {a}?
  reworded:
    - List the contents of the {a}.
    - Which items did that {a} hold when you looked?
what_object_state:
  group: spatial
  form: open or closed
  template: What is the state of the {a}? Is it open or closed?
  reworded:
    - Was the {a} left closed, or open?
    - "Tell me how the door of the {a} stands: open, or closed."
where_put_pick_obj:
  group: spatial
  form: place
  template: Where did you {verb} the {a}?
  reworded:
    - Give the location at which a {a} was last {verb_past}.
    - You {verb_past} a {a} recently. Point me to the spot.

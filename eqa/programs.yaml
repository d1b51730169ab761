# A model-written reference program for each type of question. With the `example` slots filled in, each is
# also one of the examples that the LLM may be shown.
did_you_do:
  example: {verb: open, a: drawer}
  program: |
    def answer(images, actions):
        return len(get_actions("{verb}", "{a}")) > 0
did_you_do_a_before_b:
  example: {verb: heat, a: egg, second_verb: clean, second_verb_past: cleaned, b: pan}
  program: |
    def answer(images, actions):
        one = get_actions("{verb}", "{a}")[0]
        other = get_actions("{second_verb}", "{b}")[0]
        return "before" if one.timestep < other.timestep else "after"
have_seen:
  example: {a: book}
  program: |
    def answer(images, actions):
        return len(get_all_objects_images("{a}")) > 0
where_have_seen_last:
  example: {a: fork}
  program: |
    def answer(images, actions):
        return get_all_objects_images("{a}")[-1].find("{a}")
what_objects_see_now:
  example: {}
  program: |
    def answer(images, actions):
        return images[-1].objects
what_objects_in_same:
  example: {a: vase}
  program: |
    def answer(images, actions):
        obj = get_last_seen("{a}")
        return [other for other in obj.get_receptacle().get_contents() if other.id != obj.id]
what_objects_lbr:
  example: {side: to the left of, direction: left}
  program: |
    def answer(images, actions):
        return [obj for obj in get_known_objects() if get_relative_position(images[-1], obj) == "{direction}"]
what_is_inside_on:
  example: {a: coffeetable}
  program: |
    def answer(images, actions):
        return get_last_seen("{a}").get_contents()
what_object_state:
  example: {a: microwave}
  program: |
    def answer(images, actions):
        return get_last_seen("{a}").get_object_state(["open", "closed"])
where_put_pick_obj:
  example: {verb: pick up, a: plate}
  program: |
    def answer(images, actions):
        return get_actions("{verb}", "{a}")[-1].obj

# Examples of no QuEST type.
count:
  question: How many times did you go to a shelf?
  program: |
    def answer(images, actions):
        return len(get_actions("go to", "shelf"))
property:
  question: Is the apple red?
  program: |
    def answer(images, actions):
        return get_last_seen("apple").verify_property("red")

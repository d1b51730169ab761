"""Stands in for THOR's Unity process, and for nothing else: it speaks to ai2thor's own server over HTTP.

Its rooms are real event metadata and its pictures real frames, from $PRISM_REFERENCE_DATA/thor. What
is visible, and what an action does, are simple rules. $FAKE_UNITY names an action at which it dies or hangs.
"""

import copy
import functools
import http.client
import json
import math
import os
import sys
import time
from collections import Counter
from pathlib import Path

import alfworld.gen
import numpy as np
from PIL import Image

DATA, SIZE = (
    Path(os.environ.get("PRISM_REFERENCE_DATA", "nowhere"), "thor"),
    60,
)  # alfworld walks each mask pixel by pixel


@functools.cache
def rooms():
    return {
        row["scene"]: row["metadata"]
        for row in map(json.loads, (DATA / "scene_metadata.jsonl").read_text().splitlines())
    }


def picture():
    return Image.open(sorted((DATA / "frames").iterdir())[0]).convert("RGB").resize((SIZE, SIZE))


def where(key):
    return [float(number) for number in key.split("|")[1:4]]


class Room:
    def __init__(self, name):
        self.metadata = copy.deepcopy(rooms()[name]) | {"screenWidth": SIZE, "screenHeight": SIZE}
        self.things, self.near = {thing["objectId"]: thing for thing in self.metadata["objects"]}, []
        for thing in self.things.values():
            thing.update(isOpen=False, isToggled=False, axisAlignedBoundingBox=None, objectOrientedBoundingBox=None)
        self.spots = {}  # where to stand -> the receptacles there. Ids changed after 2.1.0, so match by place
        layout = Path(alfworld.gen.__path__[0], "layouts", f"{name}-openable.json")
        for old, spot in json.loads(layout.read_text()).items():
            kind = old.split("|")[0]
            alike = [key for key in self.things if key.split("|")[0] == kind and key.count("|") == old.count("|")]
            if alike:
                nearest = min(alike, key=lambda key: math.dist(where(old), where(key)))
                self.spots.setdefault(tuple(spot), []).append(nearest)

    def do(self, action):
        name, thing, held = action["action"], self.things.get(action.get("objectId")), self.metadata["inventoryObjects"]
        if name == "TeleportFull":
            yaw, agent = action["rotation"]["y"], self.metadata["agent"]
            agent.update(position={axis: action[axis] for axis in "xyz"}, rotation={"x": 0, "y": yaw, "z": 0})
            self.near = self.spots.get((action["x"], action["z"], yaw, action["horizon"]), [])
        elif name == "SetObjectPoses":  # only how many there are of each
            for kind, count in Counter(pose["objectName"].split("_")[0] for pose in action["objectPoses"]).items():
                alike = [other for other in self.things.values() if other["objectType"] == kind]
                if len(alike) == 1 < count:
                    twin = copy.deepcopy(alike[0]) | {"objectId": alike[0]["objectId"] + "1"}
                    self.things[twin["objectId"]] = twin
        elif name == "PickupObject":
            if held or not thing["pickupable"]:
                return False
            thing["parentReceptacles"] = None
            held.append({"objectId": thing["objectId"], "objectType": thing["objectType"]})
        elif name == "PutObject":
            place = self.things[action["receptacleObjectId"]]
            if not self.reachable(place):
                return False
            thing.update(parentReceptacles=[place["objectId"]], position=place["position"])
            held.clear()
        elif name in ("OpenObject", "CloseObject"):
            thing["isOpen"] = name == "OpenObject"
        elif name in ("ToggleObjectOn", "ToggleObjectOff"):
            thing["isToggled"] = name == "ToggleObjectOn"
        return True

    def reachable(self, place):
        return place["isOpen"] or not place["openable"] or place["objectType"] == "Toilet"

    def event(self, worked):
        places = [key for key in self.near if self.reachable(self.things[key])]
        for key, thing in self.things.items():
            on = set(thing["parentReceptacles"] or []) & set(places) and (thing["pickupable"] or "Lamp" in key)
            thing["visible"] = bool(key in self.near or on or ("Faucet" in key and "Basin" in str(self.near)))
            inside = [other for other, o in self.things.items() if key in (o["parentReceptacles"] or [])]
            thing["receptacleObjectIds"] = inside if thing["receptacle"] else None
        shown = [key for key, thing in self.things.items() if thing["visible"]]
        mask, colours, bounds = np.zeros((SIZE, SIZE, 3), np.uint8), [], []
        for i, key in enumerate(shown):  # a stripe for each
            mask[:, i, 0] = i + 1
            colours.append({"name": key, "color": [i + 1, 0, 0]})
            bounds.append({"color": [i + 1, 0, 0], "bounds": [i, 0, i + 1, SIZE]})
        depth = np.full((SIZE, SIZE, 3), (64, 0, 0), np.uint8)  # 2.5 m
        news = {"objects": list(self.things.values()), "colors": colours, "colorBounds": bounds}
        return self.metadata | news | {"lastActionSuccess": worked}, {"image_ids": mask, "image_depth": depth}


def main():
    server = http.client.HTTPConnection(os.environ["AI2THOR_HOST"], int(os.environ["AI2THOR_PORT"]))
    room, action, worked, frame = Room("FloorPlan1"), {"sequenceId": 0}, True, np.asarray(picture())
    while True:
        metadata, pictures = room.event(worked)
        fields = {"metadata": json.dumps({"agents": [metadata], "sequenceId": action["sequenceId"]})}
        fields["token"] = os.environ["AI2THOR_CLIENT_TOKEN"]
        parts = [("text/plain; charset=utf-8", f'name="{name}"', text.encode()) for name, text in fields.items()]
        for name, pixels in (pictures | {"image": frame}).items():  # Unity's rows run upwards
            parts.append(("application/octet-stream", f'name="{name}"; filename="{name}"', pixels[::-1].tobytes()))
        head = "\r\n--edge\r\nContent-Type: {}\r\nContent-disposition: form-data; {}\r\n\r\n"
        body = b"".join(head.format(kind, name).encode() + data for kind, name, data in parts) + b"\r\n--edge--\r\n"
        server.request("POST", "/train", body, {"Content-Type": "multipart/form-data; boundary=edge"})
        action = json.load(server.getresponse())
        if os.environ.get("FAKE_UNITY") == f"die at {action['action']}":
            sys.exit(1)
        if os.environ.get("FAKE_UNITY") == f"hang at {action['action']}":
            time.sleep(600)
        if action["action"] == "Reset":
            room = Room(action["sceneName"].removesuffix("_physics"))
        worked = room.do(action)


if __name__ == "__main__":
    main()

"""darknet_rows.py LIBRARY CFG WEIGHTS: print Darknet's rows for the 416 x 416 floats on stdin.

This is a program of its own, because loading the library makes a whole process round tiny floats
to 0, which would disturb other tests.
"""

import ctypes
import json
import sys


class Detection(ctypes.Structure):
    _fields_ = [
        ("box", ctypes.c_float * 4),
        ("classes", ctypes.c_int),
        ("scores", ctypes.POINTER(ctypes.c_float)),
        ("mask", ctypes.c_void_p),
        ("objectness", ctypes.c_float),
        ("sort_class", ctypes.c_int),
    ]


darknet, count = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
darknet.load_network.restype = ctypes.c_void_p
darknet.get_network_boxes.restype = ctypes.POINTER(Detection)
net = ctypes.c_void_p(darknet.load_network(sys.argv[2].encode(), sys.argv[3].encode(), 0))
darknet.network_predict(net, image := sys.stdin.buffer.read())
every = ctypes.c_float(-1)
found = darknet.get_network_boxes(net, 416, 416, every, every, None, 0, ctypes.byref(count))
print(json.dumps([[*d.box, d.objectness, *d.scores[: d.classes]] for d in found[: count.value]]))

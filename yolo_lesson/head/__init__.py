"""The detection head, the subject of the course.

Read in this order: settings, layout, decode, targets, loss, report.

Notation: B images, a grid of H rows and W columns, A anchors, C classes. A *slot* is one anchor
in one cell. It holds 5 + C *entries*: x, y, w, h, objectness, and one for each class.
"""

"""From Darknet's files to an `nn.Module`.

Read in this order: cfg (text to blocks), plan (blocks to shapes), layers, network, weights.
`frozen` only makes things faster, and can wait.
"""

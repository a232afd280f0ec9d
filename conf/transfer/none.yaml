# @package _global_
# No first stage.
transfer: null

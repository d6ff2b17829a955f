# @package _global_
ablation: decode_attributes
model:
  attributes: decode

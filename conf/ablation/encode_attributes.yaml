# @package _global_
ablation: encode_attributes
model:
  attributes: encode

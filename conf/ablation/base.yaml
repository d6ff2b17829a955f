# @package _global_
ablation: base

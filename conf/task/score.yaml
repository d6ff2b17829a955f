_target_: ggae.tasks.score.score

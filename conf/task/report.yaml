_target_: ggae.tasks.report.report

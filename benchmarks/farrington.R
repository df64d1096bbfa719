# Farrington's method, as improved by Noufaily and others (2013), from the R package `surveillance`.
# Usage: Rscript farrington.R COUNTS.csv FIRST_WEEK ALARMS.csv
# COUNTS.csv has a column of weeks, then one for each district. ALARMS.csv gets 0 or 1 from FIRST_WEEK on.
suppressMessages(library(surveillance))
arguments <- commandArgs(trailingOnly = TRUE)
counts <- read.csv(arguments[1], row.names = 1, check.names = FALSE)
judged <- which(rownames(counts) >= arguments[2])
control <- list(
  range = judged, b = 5, w = 3, noPeriods = 10, pastWeeksNotIncluded = 26, weightsThreshold = 2.58,
  pThresholdTrend = 1, thresholdMethod = "nbPlugin", alpha = 0.01, limit54 = c(0, 4)
)
found <- sapply(counts, function(series) {
  alarms(suppressWarnings(farringtonFlexible(sts(series, frequency = 52), control)))[, 1] %in% TRUE
})
write.csv(data.frame(found * 1, row.names = rownames(counts)[judged], check.names = FALSE), arguments[3])

display c(version) " " c(userversion)

version 13
display c(version) " " c(userversion)

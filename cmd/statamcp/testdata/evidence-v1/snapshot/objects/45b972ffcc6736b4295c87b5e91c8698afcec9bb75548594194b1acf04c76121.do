shell echo hi

"""The cued turn, against members and against fixed videos."""

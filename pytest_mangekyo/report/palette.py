"""The colours of lines and bars, on a light and on a dark ground."""

LIGHT = ("#2563c9", "#d9660f", "#13876b", "#b23f8c", "#7a5bd0", "#8a7500", "#1593b5", "#c23b3b", "#5d8a1e", "#6b7280")
DARK = ("#6ba3ff", "#ffa04d", "#3fcca5", "#ef86c9", "#b49cff", "#d8c24a", "#55cdee", "#ff7d7d", "#a0cf5c", "#a8b0bd")

#include "escape_time.hlsli"

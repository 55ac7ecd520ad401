#define PALETTE "palettes/greyscale.hlsli"
#include "escape_time.hlsli"

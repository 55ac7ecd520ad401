#define PALETTE "palettes/ember.hlsli"
#include "escape_time.hlsli"

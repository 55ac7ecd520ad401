"""The Vulkan back end, and the only importer of `vulkan`."""

import sys

HOW_TO_GET_A_DRIVER = {
    "darwin": "Install MoltenVK (brew install molten-vk vulkan-loader) and pass --gpu-translated.",
    "win32": "Install your GPU vendor's driver, which includes the loader; Windows Update's may lack Vulkan.",
}.get(
    sys.platform,
    "Install the loader and your GPU's driver or lavapipe, the software one: "
    "apt-get install libvulkan1 mesa-vulkan-drivers (Debian, Ubuntu), "
    "dnf install vulkan-loader mesa-vulkan-drivers (Fedora), "
    "or pacman -S vulkan-icd-loader vulkan-swrast (Arch).",
)

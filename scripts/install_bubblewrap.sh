#!/bin/sh
# Installs bubblewrap if that needs no password; otherwise prints the command that does.
has() { command -v "$1" >/dev/null 2>&1; }

has bwrap && exit 0
if [ "$(uname -s)" != Linux ]; then
    echo "bubblewrap runs only on Linux. See docs/sandbox.md for other systems." >&2
    exit 0
fi

if has apt-get; then install="apt-get update -qq && apt-get install -y -qq bubblewrap"
elif has dnf; then install="dnf install -y bubblewrap"
elif has zypper; then install="zypper --non-interactive install bubblewrap"
elif has pacman; then install="pacman -S --noconfirm bubblewrap"
elif has apk; then install="apk add bubblewrap"
else
    echo "The sandbox needs bubblewrap. Install it with: conda install -c conda-forge bubblewrap" >&2
    exit 0
fi

if [ "$(id -u)" = 0 ]; then sh -c "$install"; elif has sudo; then sudo -n sh -c "$install"; fi
has bwrap || echo "The sandbox needs bubblewrap. Install it with: sudo sh -c '$install'" >&2

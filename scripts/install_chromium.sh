#!/bin/sh
# Installs Chromium for the browser tests if that needs no password; otherwise prints the command that does.
has() { command -v "$1" >/dev/null 2>&1; }
found() { has chromium || has chromium-browser || has google-chrome; }

found && exit 0
install="apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium fonts-liberation"
if has apt-get; then
    if [ "$(id -u)" = 0 ]; then sh -c "$install"; elif has sudo; then sudo -n sh -c "$install"; fi
fi
found || echo "The browser tests are skipped without Chromium on PATH. On Debian: sudo sh -c '$install'" >&2

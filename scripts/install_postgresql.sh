#!/bin/sh
# Installs PostgreSQL for the tests, which start a server of their own, if that needs no password.
has() { command -v "$1" >/dev/null 2>&1; }
is_here() { has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; }

is_here && exit 0
if has apt-get; then
    # Without the first setting, Debian would also make a cluster and start it.
    install="mkdir -p /etc/postgresql-common/createcluster.d &&
        echo create_main_cluster = false > /etc/postgresql-common/createcluster.d/no-main.conf &&
        apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql"
    if [ "$(id -u)" = 0 ]; then sh -c "$install"; elif has sudo; then sudo -n sh -c "$install"; fi
fi
is_here && exit 0
echo "The tests of database copies need PostgreSQL. Install it with: conda install -c conda-forge postgresql" >&2
[ -z "$CI" ]

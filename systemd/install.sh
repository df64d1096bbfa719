#!/bin/sh
# Installs or upgrades the service from this checkout. Run as root: sudo systemd/install.sh [apprise,dask]
# PYTHON names the interpreter, which must be 3.11 or newer and outside /home and /root.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
umask 022

id warn >/dev/null 2>&1 || useradd --system --home-dir /var/lib/warn --shell /usr/sbin/nologin --user-group warn
"${PYTHON:-/usr/bin/python3}" -m venv /opt/warn
/opt/warn/bin/pip install --quiet "$(dirname "$here")${1:+[$1]}"

install -d -o root -g warn -m 0750 /etc/warn
# The warn user may add jobs, for `warn init`. The service itself sees /etc read-only.
install -d -o warn -g warn -m 0750 /etc/warn/jobs /var/cache/warn
install -d -o warn -g warn -m 0711 /var/lib/warn
if [ ! -e /etc/warn/secrets.env ]; then
    install -o root -g warn -m 0640 /dev/null /etc/warn/secrets.env
    echo "# One secret a line, in single quotes: SMTP_PASSWORD='...'" >/etc/warn/secrets.env
fi
install -m 0755 "$here/warn" /usr/local/bin/warn
install -m 0644 "$here/warn.service" /etc/systemd/system/warn.service

if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart warn
fi
echo "Installed. Put a job in /etc/warn/jobs, then: sudo warn test-channels && sudo systemctl enable --now warn"

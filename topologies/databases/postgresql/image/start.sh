# start.sh FIRST_FILES OPTION...: the first start takes a replica's settings, or the password, from that folder.
set -eu
first_files=$1
shift
as_postgres="setpriv --reuid=postgres --regid=postgres --clear-groups"
if [ ! -e /started-before ]; then
  install -o postgres -m 600 "$first_files"/* /data
  if [ -e /data/password.sql ]; then
    $as_postgres postgres --single -F -D /data -c exit_on_error=on postgres </data/password.sql >/dev/null
  fi
  touch /started-before
fi
rm -f /data/postmaster.pid # a restarted container numbers its processes anew
exec $as_postgres postgres -D /data "$@"

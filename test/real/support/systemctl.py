#!/usr/bin/env python3
"""Stands in for systemctl on a made-up machine.

It starts mote.service with the unit's user, groups, variables and system call filter, on a read-only root where only
the unit's two folders can be written. What arrives on its notify socket goes to /run/notified, its output to /run/log.
"""
import ctypes, grp, os, pwd, shlex, signal, socket, subprocess, sys, time

UNIT, PID = "/etc/systemd/system/mote.service", "/run/mote.pid"
SCMP_ACT_ALLOW, SCMP_ACT_EPERM = 0x7FFF0000, 0x00050001


def values(key):
    return [line.strip().split("=", 1)[1] for line in open(UNIT) if line.startswith(key + "=")]


def words(key):
    return [word for value in values(key) for word in shlex.split(value)]


def calls(name):
    if not name.startswith("@"):
        return {name}
    lines = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True).splitlines()[1:]
    return set().union(*(calls(line.strip()) for line in lines if line.strip() and "#" not in line))


def system_call_filter():
    allowed = set()
    for value in values("SystemCallFilter"):
        named = set().union(*map(calls, value.lstrip("~").split()))
        allowed = allowed - named if value.startswith("~") else allowed | named
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(SCMP_ACT_EPERM))
    for name in allowed:
        library.seccomp_rule_add(context, SCMP_ACT_ALLOW, library.seccomp_syscall_resolve_name(name.encode()), 0)
    return lambda: library.seccomp_load(context) == 0 or sys.exit("no filter")


def become_service():
    confine = system_call_filter()
    os.setsid()
    assert ctypes.CDLL(None).unshare(0x20000) == 0
    for folder in ["/var/lib/" + words("StateDirectory")[0], "/var/cache/" + words("CacheDirectory")[0]]:
        subprocess.check_call(["mount", "--bind", folder, folder])
    subprocess.check_call(["mount", "-o", "remount,bind,ro", "/"])
    user = pwd.getpwnam(words("User")[0])
    os.setgroups([grp.getgrnam(name).gr_gid for name in words("SupplementaryGroups")])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.umask(int(words("UMask")[0], 8))
    os.chdir(words("WorkingDirectory")[0])
    confine()


def pid():
    try:
        number = int(open(PID).read())
        return number if ") Z " not in open(f"/proc/{number}/stat").read() else 0
    except OSError:
        return 0


def stop():
    if pid():
        os.killpg(pid(), signal.SIGTERM)
    while pid():
        time.sleep(0.05)


def start():
    subprocess.call(["rm", "-f", "/run/notify"])
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    listener.bind("/run/notify")
    os.chmod("/run/notify", 0o777)
    # A short watchdog, so that a test need not wait for the real one.
    env = {"PATH": "/usr/local/bin:/usr/bin", "HOME": "/var/lib/mote", "NOTIFY_SOCKET": "/run/notify", "WATCHDOG_USEC": "900000"}
    env.update(word.split("=", 1) for word in words("Environment"))
    log = open("/run/log", "a")
    child = subprocess.Popen(words("ExecStart"), env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=become_service)
    open(PID, "w").write(str(child.pid))
    listener.settimeout(60)
    if listener.recv(4096) != b"READY=1":
        sys.exit("not ready")
    if os.fork() == 0:
        os.closerange(0, 3)
        while True:
            message = listener.recv(4096)
            with open("/run/notified", "ab") as notified:
                notified.write(message + b"\n")


verb = next(word for word in sys.argv[1:] if not word.startswith("-"))
if verb in ("stop", "restart"):
    stop()
if verb in ("start", "restart"):
    start()
if verb == "reload":
    subprocess.check_call(words("ExecReload"), env={"MAINPID": str(pid())})
if verb == "is-active":
    sys.exit(0 if pid() else 3)
if verb == "show":
    active, sub = ("active", "running") if pid() else ("inactive", "dead")
    print(f"LoadState={'loaded' if os.path.exists(UNIT) else 'not-found'}\nActiveState={active}\nSubState={sub}")
    print(f"UnitFileState=enabled\nMainPID={pid()}\nNRestarts=0\nMemoryCurrent=[not set]")

"""The lab's proxies. Each connects from its own address, so nginx's log shows who came."""

from tests.lab.plan import unpacked

SQUID_ADDRESS, SOCKS_ADDRESS = "93.187.0.1", "93.187.0.2"
SQUID = f"http://{SQUID_ADDRESS}:3128"
SOCKS = f"socks5h://{SOCKS_ADDRESS}:1080"


def add_proxies(plan):
    config = f"""
        http_port {SQUID_ADDRESS}:3128
        tcp_outgoing_address {SQUID_ADDRESS}
        http_access allow all
        cache deny all
        cache_mem 0
        visible_hostname proxy.lab-hosting.net
        pid_filename none
        access_log none
        cache_log /dev/null
        pinger_enable off
        max_filedescriptors 1024
        mime_table {unpacked("usr/share/squid/mime.conf")}
        icon_directory {unpacked("usr/share/squid/icons")}
        error_directory {unpacked("usr/share/squid-langpack/en")}
        unlinkd_program {unpacked("usr/lib/squid/unlinkd")}
        logfile_daemon {unpacked("usr/lib/squid/log_file_daemon")}
    """
    # squid will not stay root, and the user that it would become cannot read our files.
    as_another_user = ["unshare", "--map-user=1", "--map-group=1"]
    squid = ["squid", "-N", "-d1", "-f", plan.write("squid/squid.conf", config)]
    plan.serve("squid", SQUID_ADDRESS, 3128, as_another_user + squid)
    plan.serve("socks", SOCKS_ADDRESS, 1080, ["microsocks", "-i", SOCKS_ADDRESS, "-p", 1080, "-b", SOCKS_ADDRESS])
    # squid leaves files in shared memory when it is killed.
    plan.mounts["/dev/shm"] = plan.write("shm/.keep", "").parent

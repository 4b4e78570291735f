"""The lab's DNS: three nsd servers that delegate from a root of their own, and two unbound resolvers."""

from collections import defaultdict

from tests.lab.model import Zone

ROOT, REGISTRY, HOSTING = "93.186.0.1", "93.186.0.2", "93.186.0.3"
RESOLVER = "93.186.0.53"
SECOND_RESOLVERS = ("9.9.9.10", "1.1.1.1")
_ROOT_SERVER, _REGISTRY_SERVER = "a.lab-root.net", "a.lab-registry.net"


def add_dns(plan, described, hosts):
    """`hosts` gives the addresses of each host name."""
    zones = {zone.name: zone for zone in described}
    hosts = {_ROOT_SERVER: [ROOT], _REGISTRY_SERVER: [REGISTRY], Zone.name_server: [HOSTING], **hosts}
    hosts |= {zone.name_server: [HOSTING] for zone in described}
    records = defaultdict(list, {zone.name: list(zone.records) for zone in described})
    for host, addresses in hosts.items():
        domain = ".".join(host.split(".")[-2:])
        zones.setdefault(domain, Zone(domain))
        records[domain] += [f"{host}. {'AAAA' if ':' in address else 'A'} {address}" for address in addresses]

    registries = defaultdict(list, com=[], org=[])
    for zone in zones.values():
        registries[zone.name.rpartition(".")[2]].append(f"{zone.name}. NS {zone.name_server}.")
    for server in {zone.name_server for zone in zones.values()}:
        registries[server.rpartition(".")[2]].append(f"{server}. A {HOSTING}")
    root = [f"{_ROOT_SERVER}. A {ROOT}", f"{_REGISTRY_SERVER}. A {REGISTRY}"]
    root += [f"{name}. NS {_REGISTRY_SERVER}." for name in registries]

    _add_nsd(plan, "root", ROOT, {".": _zone_file(_ROOT_SERVER, root)})
    _add_nsd(
        plan, "registry", REGISTRY, {name: _zone_file(_REGISTRY_SERVER, rows) for name, rows in registries.items()}
    )
    hosted = {
        name: "not a zone file\n" if zone.fault == "servfail" else _zone_file(zone.name_server, records[name])
        for name, zone in zones.items()
        if zone.fault != "lame"
    }
    _add_nsd(plan, "hosting", HOSTING, hosted)
    _add_unbound(plan, "resolver", [RESOLVER], [zone.name for zone in described if zone.fault == "filtered"])
    _add_unbound(plan, "second-resolver", SECOND_RESOLVERS, [])
    plan.mounts["/etc/resolv.conf"] = plan.write("etc/resolv.conf", f"nameserver {RESOLVER}\n")
    plan.mounts["/etc/hosts"] = plan.write("etc/hosts", "127.0.0.1 localhost\n::1 localhost\n")
    # Other name services are reached by Unix sockets, which a network namespace does not cut off.
    plan.mounts["/etc/nsswitch.conf"] = plan.write("etc/nsswitch.conf", "hosts: files dns\n")
    plan.mounts["/run/nscd"] = plan.folder / "etc"


def _zone_file(server, records):
    head = ["$TTL 300", f"@ SOA {server}. hostmaster.{server}. 1 3600 600 86400 300", f"@ NS {server}."]
    return "\n".join([*head, *records, ""])


def _add_nsd(plan, name, address, zones):
    folder = plan.folder / name
    config = f"""
        server:
            ip-address: {address}
            username: ""
            database: ""
            zonesdir: "{folder}"
            pidfile: ""
            zonelistfile: "{folder}/zone.list"
            xfrdfile: ""
            xfrdir: "{folder}"
            rrl-ratelimit: 0
        remote-control:
            control-enable: no
    """
    for zone, text in zones.items():
        config += f'\nzone:\n name: "{zone}"\n zonefile: "{plan.write(f"{name}/{zone}.zone", text)}"\n'
    plan.serve(name, address, 53, ["nsd", "-d", "-c", plan.write(f"{name}/nsd.conf", config)])


def _add_unbound(plan, name, addresses, filtered):
    hints = plan.write(f"{name}/root.hints", f". NS {_ROOT_SERVER}.\n{_ROOT_SERVER}. A {ROOT}\n")
    config = f"""
        server:
            username: ""
            chroot: ""
            pidfile: ""
            directory: "{hints.parent}"
            root-hints: "{hints}"
            module-config: "iterator"
            access-control: 0.0.0.0/0 allow
            do-ip6: no
            use-syslog: no
            log-queries: yes
    """
    config += "".join(f"\ninterface: {address}" for address in addresses)
    config += "".join(f'\nlocal-zone: "{zone}." always_nxdomain' for zone in filtered)
    plan.addresses.update(addresses)
    plan.serve(name, addresses[0], 53, ["unbound", "-d", "-c", plan.write(f"{name}/unbound.conf", config + "\n")])

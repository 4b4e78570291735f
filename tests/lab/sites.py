"""The lab's web: nginx, the raw servers, and the authority that signs their certificates."""

import hashlib
from datetime import UTC, datetime
from ipaddress import ip_address

import certifi
import trustme

from tests.lab.model import Page, article

_FIRST_ADDRESS = ip_address("93.184.0.1")


def add_sites(plan, sites):
    """Returns the addresses of each host name."""
    authority = trustme.CA()
    trusted = plan.write("authority.pem", authority.cert_pem.bytes())
    plan.mounts |= {certifi.where(): trusted, "/etc/ssl/certs/ca-certificates.crt": trusted}
    hosts, blocks = {}, []
    for number, site in enumerate(sites):
        assert site.name not in hosts, f"Two sites are named {site.host}."
        # Each in a network of its own, as unrelated sites are.
        addresses = hosts[site.name] = site.addresses or [str(_FIRST_ADDRESS + 256 * (number % 256) + number // 256)]
        plan.addresses.update(addresses)
        certificate = plan.write(f"certificates/{site.name}.pem", _certificate(authority, site))
        for port in site.ports:
            if site.raw is None:
                blocks.append(_server_block(plan, site, addresses, port, certificate))
            else:
                reply = plan.write(f"raw/{site.name}", site.raw)
                plan.raw_servers += [[at, port, reply, certificate if port == 443 else None] for at in addresses]
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    # One process: workers would change their user, which a user namespace does not allow.
    config = f"""
        daemon off; master_process off; user root root; pid nginx.pid; error_log stderr;
        events {{ worker_connections 2048; }}
        http {{
            {temporary}
            log_format lab '$remote_addr $scheme://$host$request_uri $server_protocol $status';
            access_log {plan.folder}/nginx.log lab;
            server_names_hash_bucket_size 128;
            ssl_protocols TLSv1.2 TLSv1.3;
            gzip on;
            types {{ }}
            {"".join(blocks)}
            server {{ listen 127.0.0.1:8000; }}
        }}
    """
    path = plan.write("nginx/nginx.conf", config)
    plan.serve("nginx", "127.0.0.1", 8000, ["nginx", "-e", "stderr", "-p", path.parent, "-c", path])
    return hosts


def _certificate(authority, site):
    match site.certificate:
        case "valid" | "none":
            issued = authority.issue_cert(site.name)
        case "expired":
            issued = authority.issue_cert(site.name, not_after=datetime(2020, 1, 1, tzinfo=UTC))
        case "wrong name":
            issued = authority.issue_cert("panel.lab-hosting.net")
        case "untrusted":
            issued = trustme.CA().issue_cert(site.name)
        case _:
            raise ValueError(f"{site.certificate} is not a kind of certificate.")
    return issued.private_key_and_cert_chain_pem.bytes()


def _server_block(plan, site, addresses, port, certificate):
    options = " ssl http2" if port == 443 else ""
    lines = [f"listen {f'[{at}]' if ':' in at else at}:{port}{options};" for at in addresses]
    lines += [f"server_name {site.name};", site.nginx]
    if port == 443 and site.certificate == "none":
        lines.append("ssl_reject_handshake on;")
    elif port == 443:
        lines.append(f'ssl_certificate "{certificate}"; ssl_certificate_key "{certificate}";')
    pages = (port == 80 and site.http_pages) or site.pages or {"/": article(site.host)}
    if "*" not in pages:
        lines.append("location / { return 404; }")
    for path, page in pages.items():
        lines += _locations(plan, path, page if isinstance(page, Page) else Page(page))
    return "\nserver {\n" + "\n".join(lines) + "\n}\n"


def _locations(plan, path, page):
    name = hashlib.sha1(repr((path, page)).encode()).hexdigest()
    folder = plan.write(f"pages/{name}", page.body).parent
    headers = "".join(f"add_header {key} '{value}' always; " for key, value in (page.headers or {}).items())
    file = f'default_type "{page.content_type}"; {headers} root "{folder}"; try_files /{name} =500;'
    where = "/" if path == "*" else f'= "{path}"'
    if page.status == 200:
        return [f"location {where} {{ {file} }}"]
    # An error page is nginx's way to send a file under any status.
    return [
        f"location {where} {{ error_page 418 ={page.status} /{name}; return 418; }}",
        f"location = /{name} {{ internal; {file} }}",
    ]

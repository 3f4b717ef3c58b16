//! The key Secrets of the tunnel from `west` to `east`, with the settings that a hub puts in them.

use serde_json::{Value, json};

use super::SYSTEM;
use crate::pods::node::secret;
use crate::support::issuer::Secrets;
use crate::support::objects;

const CERTIFICATES: &str = "
{kind: Issuer, metadata: {name: root}, spec: {selfSigned: {}}}
---
{kind: Issuer, metadata: {name: ca}, spec: {ca: {secretName: ca}}}
---
kind: Certificate
spec: {secretName: ca, commonName: red, isCA: true, usages: [cert sign], duration: 24h,
  issuerRef: {kind: Issuer, name: root}, privateKey: {algorithm: RSA, size: 2048, encoding: PKCS1}}
---
kind: Certificate
spec: {secretName: server, commonName: red-east-west, usages: [digital signature, server auth], duration: 24h,
  issuerRef: {kind: Issuer, name: ca}, privateKey: {algorithm: RSA, size: 2048, encoding: PKCS1}}
---
kind: Certificate
spec: {secretName: client, commonName: red-west-east, usages: [digital signature, client auth], duration: 24h,
  issuerRef: {kind: Issuer, name: ca}, privateKey: {algorithm: RSA, size: 2048, encoding: PKCS1}}
";

/// A hub's name for the keys, when `east` has the index 1 and `west` 2.
const NAME: &str = "east-red-1.vpn.aveshasystems.com";

/// The server's Secret and the client's. As from a hub, `iroute` has only a /24 of the subnet.
pub fn issue(rotation: u32, protocol: &str) -> [Value; 2] {
    let issued = Secrets::issue(&objects(CERTIFICATES));
    let ca = issued.read("ca", "tls.crt");
    let bytes = [(); 16].map(|()| format!("{:032x}\n", fastrand::u128(..))).concat();
    let shared = format!(
        "-----BEGIN OpenVPN Static key V1-----\n{bytes}-----END OpenVPN Static key V1-----\n"
    );
    let both = format!(
        "dev tun\nproto {protocol}\ntun-mtu 1300\nuser nobody\ngroup nogroup\npersist-key\n\
         persist-tun\nverb 3\n"
    );
    let server = format!(
        "{both}cd /etc/openvpn\nport 11194\ntopology subnet\nserver 10.1.255.0 255.255.255.0\n\
         keepalive 10 60\nclient-config-dir /etc/openvpn/ccd\nccd-exclusive\ndh none\n\
         ca pki/ca.crt\ncert pki/issued/{NAME}.crt\nkey pki/private/{NAME}.key\n\
         tls-auth pki/{NAME}-ta.key 0\n"
    );
    let client = format!(
        "{both}client\nnobind\nremote-cert-tls server\nkey-direction 1\n<ca>\n{ca}</ca>\n\
         <cert>\n{}</cert>\n<key>\n{}</key>\n<tls-auth>\n{shared}</tls-auth>\n",
        issued.read("client", "tls.crt"),
        issued.read("client", "tls.key"),
    );
    let server = json!({
        "ovpnConfigFile": server,
        "pkiCACertFile": ca,
        "pkiDhPemFile": "unused",
        "pkiTAKeyFile": shared,
        "pkiIssuedCertFile": issued.read("server", "tls.crt"),
        "pkiPrivateKeyFile": issued.read("server", "tls.key"),
        "ccdFile": "ifconfig-push 10.1.255.2 255.255.255.0\niroute 10.1.32.0 255.255.255.0\n",
    });
    [
        secret(SYSTEM, &format!("red-east-west-{rotation}"), server),
        secret(SYSTEM, &format!("red-west-east-{rotation}"), json!({"ovpnConfigFile": client})),
    ]
}

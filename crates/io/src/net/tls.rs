//! What Go's programs, such as kubectl and docker, take and the TLS library does not.

/// By a word of the library's error. It has no types for most of them.
const LIMITS: [(&str, &str); 6] = [
    ("UnsupportedCertVersion", "is of X.509 version 1, and opless takes only version 3"),
    (
        "CaUsedAsEndEntity",
        "is that of an authority (`CA:TRUE`), and opless takes none as a server's own",
    ),
    (
        "UnsupportedSignatureAlgorithm",
        "is signed with an algorithm that opless lacks, such as ECDSA with P-521",
    ),
    ("UnsupportedCriticalExtension", "has a critical extension that opless does not know"),
    ("failed to parse private key", KEYS),
    (
        "HandshakeFailure",
        "may have a type of key that opless lacks, since the server found no algorithm in common",
    ),
];
const KEYS: &str = "has a key that opless cannot use: it takes RSA of 2,048 to 4,096 bits, P-256, \
     P-384 and Ed25519";

/// Which of them the library's error is about. It completes "the certificate ".
pub fn limit(error: &str) -> Option<&'static str> {
    LIMITS.iter().find(|(word, _)| error.contains(word)).map(|(_, why)| *why)
}

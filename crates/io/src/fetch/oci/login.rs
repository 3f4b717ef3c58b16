//! The login that Docker has for a registry. What a credential helper printed is never passed on.

use std::path::PathBuf;
use std::{env, fs};

use docker_credential::{CredentialRetrievalError as NoLogin, DockerCredential};
use serde_json::{Map, Value as Json};

pub enum Login {
    Password(String, String),
    /// Docker calls it an identity token. `az acr login` leaves one.
    RefreshToken(String),
    /// Why there is none.
    Missing(&'static str),
}

const NO_CONFIG: &str = "Docker's config.json is missing or not valid";

pub fn is_docker_hub(host: &str) -> bool {
    ["docker.io", "index.docker.io", "registry-1.docker.io"].contains(&host)
}

impl Login {
    pub fn find(host: &str) -> Login {
        let Some(config) = config() else { return Login::Missing(NO_CONFIG) };
        let key = if is_docker_hub(host) { "https://index.docker.io/v1/" } else { host };
        // As in Docker, a credential store comes before an entry that is left in the file.
        let mut helpers = config.clone();
        helpers.remove("auths");
        let mut file = config;
        file.retain(|name, _| name == "auths");
        let found = match look_up(helpers, key) {
            Err(NoLogin::NoCredentialConfigured) => look_up(file, key),
            Err(failure) => look_up(file, key).or(Err(failure)),
            found => found,
        };
        match found {
            Ok(DockerCredential::UsernamePassword(name, password)) => {
                Login::Password(name, password)
            }
            Ok(DockerCredential::IdentityToken(token)) => Login::RefreshToken(token),
            Err(failure) => Login::Missing(reason(&failure)),
        }
    }
}

fn config() -> Option<Map<String, Json>> {
    let stated = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
    let folder = stated.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")))?;
    serde_json::from_slice(&fs::read(folder.join("config.json")).ok()?).ok()
}

fn look_up(config: Map<String, Json>, key: &str) -> Result<DockerCredential, NoLogin> {
    docker_credential::get_credential_from_reader(Json::from(config).to_string().as_bytes(), key)
}

fn reason(failure: &NoLogin) -> &'static str {
    match failure {
        NoLogin::NoCredentialConfigured => "Docker's configuration has no login for it",
        NoLogin::ConfigNotFound | NoLogin::ConfigReadError => NO_CONFIG,
        NoLogin::CredentialDecodingError | NoLogin::CredentialMismatchError => {
            "Docker's login is damaged"
        }
        _ => "Docker's credential helper gave no login for it",
    }
}

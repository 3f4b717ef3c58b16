//! What Flux's source does to a repository before anything builds it.

/// By default, Flux's source leaves out each file and folder with such a name.
const IGNORED_ENDINGS: [&str; 8] =
    [".flv", ".gif", ".jpeg", ".jpg", ".png", ".tar.gz", ".wmv", ".zip"];
const IGNORED_NAMES: [&str; 16] = [
    ".circleci",
    ".drone.yml",
    ".flux.yaml",
    ".git",
    ".gitattributes",
    ".github",
    ".gitignore",
    ".gitlab-ci.yml",
    ".gitmodules",
    ".goreleaser.yml",
    ".sops.yaml",
    ".travis.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
];

pub fn is_ignored_by_flux(name: &str) -> bool {
    IGNORED_NAMES.contains(&name) || IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

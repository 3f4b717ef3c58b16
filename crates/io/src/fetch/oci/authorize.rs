//! Answers a registry's challenges: with Docker's login, or with a token that the login buys.

use std::collections::BTreeSet;

use opless_data::diagnostic::Diagnostic;
use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde_json::Value as Json;

use super::connection::{Answer, Connection, DOCUMENT_BYTES};
use super::login::Login;
use crate::fetch::transfer::TransferFailure;

/// What a request shows to the registry.
pub enum Permit {
    Password(String, String),
    Token(String),
}

enum Challenge {
    Basic,
    Bearer(TokenService),
}

struct TokenService {
    url: Url,
    /// The registry's name there.
    service: Option<String>,
    scopes: BTreeSet<String>,
}

impl Connection<'_> {
    /// Sends `request`, and once more if the registry asks for a permit, as it also does when a
    /// token has expired.
    pub async fn ask(
        &self,
        request: RequestBuilder,
        limit: u64,
    ) -> Result<Answer, TransferFailure> {
        let request = request.build().map_err(|_| self.is_no_registry())?;
        let send = async || {
            let copy = request.try_clone().ok_or_else(|| self.is_no_registry())?;
            let copy = RequestBuilder::from_parts(self.http.clone(), copy);
            let is_own = self.is_registry(request.url());
            self.send(if is_own { self.with_permit(copy) } else { copy }, limit).await
        };
        let answer = send().await?;
        let Some(challenge) = self.challenge_behind(&answer).await? else { return Ok(answer) };
        let login = self.login.get_or_init(|| Login::find(self.host));
        let permit = match (challenge, login) {
            (Challenge::Bearer(service), _) => self.token(service, login, request.method()).await?,
            (Challenge::Basic, Login::Password(name, password)) => {
                Permit::Password(name.clone(), password.clone())
            }
            (Challenge::Basic, _) => return Ok(answer),
        };
        self.permit.replace(Some(permit));
        send().await
    }

    fn with_permit(&self, request: RequestBuilder) -> RequestBuilder {
        match &*self.permit.borrow() {
            Some(Permit::Password(name, password)) => request.basic_auth(name, Some(password)),
            Some(Permit::Token(token)) => request.bearer_auth(token),
            None => request,
        }
    }

    /// Some registries hide a repository from a stranger, and state their challenge only at `/v2/`.
    async fn challenge_behind(
        &self,
        answer: &Answer,
    ) -> Result<Option<Challenge>, TransferFailure> {
        let may_hide = matches!(answer.meaning().as_u16(), 401 | 403 | 404);
        match self.challenge_in(answer) {
            None if may_hide && self.permit.borrow().is_none() => {
                let root = self.send(self.http.get(self.root.clone()), DOCUMENT_BYTES).await?;
                Ok(self.challenge_in(&root))
            }
            challenge => Ok(challenge),
        }
    }

    /// Only the registry itself may ask for the login, and not a server that it redirects to.
    fn challenge_in(&self, answer: &Answer) -> Option<Challenge> {
        if answer.status != StatusCode::UNAUTHORIZED || !self.is_registry(&answer.url) {
            return None;
        }
        let headers = answer.headers.get_all(WWW_AUTHENTICATE).iter();
        let all =
            headers.filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok());
        let bearer = all.flatten().find_map(|challenge| token_service(&challenge, &answer.url));
        Some(bearer.map_or(Challenge::Basic, Challenge::Bearer))
    }

    async fn token(
        &self,
        mut service: TokenService,
        login: &Login,
        method: &Method,
    ) -> Result<Permit, TransferFailure> {
        let actions = if method == Method::GET { "pull" } else { "pull,push" };
        service.scopes.insert(format!("repository:{}:{actions}", self.repository));
        let answer = self.send(service.request(&self.http, login), DOCUMENT_BYTES).await?;
        let server = format!("the token service of {}", self.host);
        match answer.status.as_u16() {
            200..300 => {}
            // OAuth2 refuses a refresh token with 400.
            400 | 401 | 403 => return Err(self.refuses_access().into()),
            _ => return Err(super::failure::of_status(&server, &answer)),
        }
        let said: Json = serde_json::from_slice(&answer.body).unwrap_or_default();
        let mut tokens = ["token", "access_token"].into_iter().filter_map(|key| said[key].as_str());
        let token = tokens.find(|token| !token.is_empty());
        let token = token.ok_or_else(|| Diagnostic::error(format!("{server} gives no token")))?;
        Ok(Permit::Token(token.to_owned()))
    }
}

fn token_service(challenge: &http_auth::ChallengeRef, asked: &Url) -> Option<TokenService> {
    if !challenge.scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    let parameter = |name: &str| {
        let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.to_unescaped())
    };
    let scopes = parameter("scope").unwrap_or_default();
    Some(TokenService {
        url: asked.join(&parameter("realm")?).ok()?,
        service: parameter("service"),
        scopes: scopes.split_whitespace().map(str::to_owned).collect(),
    })
}

impl TokenService {
    fn request(&self, http: &reqwest::Client, login: &Login) -> RequestBuilder {
        let scopes: Vec<&str> = self.scopes.iter().map(String::as_str).collect();
        let mut fields = Vec::from_iter(self.service.as_deref().map(|name| ("service", name)));
        if let Login::RefreshToken(token) = login {
            let scope = scopes.join(" ");
            fields.extend([("grant_type", "refresh_token"), ("refresh_token", token)]);
            fields.extend([("client_id", "opless"), ("scope", &scope)]);
            return http.post(self.url.clone()).form(&fields);
        }
        fields.extend(scopes.iter().map(|scope| ("scope", *scope)));
        let request = http.get(self.url.clone()).query(&fields);
        match login {
            Login::Password(name, password) => request.basic_auth(name, Some(password)),
            _ => request,
        }
    }
}

//! The names of secret files, and of the files that only look like them.

/// Secret files and folders, by the tools that keep them. Case does not matter.
///
/// An entry matches at any depth, unless it starts with `~/`: a project's file of that name is ordinary configuration.
/// A `*` may start or end its last name.
#[rustfmt::skip]
pub const SECRET_FILES: &[(&str, &[&str])] = &[
    ("environment files", &[".env*", "*.env", ".Renviron*", ".flaskenv", ".dev.vars*"]),
    ("keys", &["*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", ".gnupg/private-keys-v1.d"]),
    ("SSH", &[".ssh", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"]),
    ("git and its hosts", &[
        ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh/hosts.yml", ".config/glab-cli/config.yml",
        "~/.config/hub",
    ]),
    ("package managers", &[
        ".npmrc", "~/.yarnrc.yml", "~/.bunfig.toml", ".pypirc", ".config/pypoetry/auth.toml", ".cargo/credentials",
        ".cargo/credentials.toml", ".gem/credentials", "~/.bundle/config", ".composer/auth.json",
        ".config/composer/auth.json", ".m2/settings.xml", ".gradle/gradle.properties", "~/.nuget/NuGet/NuGet.Config",
        ".cache/huggingface/token",
    ]),
    ("AWS", &[".aws/credentials", ".aws/sso/cache", ".aws/cli/cache", ".s3cfg", ".boto"]),
    ("Google Cloud", &[
        "application_default_credentials.json", ".config/gcloud/application_default_credentials.json",
        ".config/gcloud/credentials.db", ".config/gcloud/access_tokens.db", ".config/gcloud/legacy_credentials",
    ]),
    ("Azure", &[".azure/accessTokens.json", ".azure/msal_token_cache.json", ".azure/service_principal_entries.json"]),
    ("other clouds", &[
        ".config/doctl/config.yaml", ".config/rclone/rclone.conf", "~/.fly/config.yml", ".databrickscfg", ".vault-token",
    ]),
    ("containers", &[
        ".docker/config.json", ".dockercfg", ".config/containers/auth.json", ".kube/config", "kubeconfig", "*.kubeconfig",
    ]),
    ("Terraform and Pulumi", &[
        "*.tfstate", "*.tfstate.backup", "*.tfvars", "*.tfvars.json", ".terraformrc", ".terraform.d/credentials.tfrc.json",
        ".pulumi/credentials.json",
    ]),
    ("databases and servers", &[".pgpass", ".pg_service.conf", ".my.cnf", ".mylogin.cnf", ".htpasswd"]),
    ("agent CLIs", &[
        ".credentials.json", ".claude/.credentials.json", "~/.claude.json", ".codex/auth.json", ".gemini/oauth_creds.json",
        ".config/github-copilot/apps.json", ".config/github-copilot/hosts.json",
    ]),
];

/// What the entries with a `*` are usually called in the home folder.
pub const USUAL_IN_HOME: &[&str] = &[".env", ".envrc", ".Renviron"];

/// A name that ends in one of these words is a template, such as `.env.example`. So is `example.env`.
const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "tmpl", "dist"];

/// Public keys, and writing about a secret file.
const HARMLESS_ENDINGS: &[&str] = &[".pub", ".md", ".d.ts"];

const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cjs", "cpp", "cs", "go", "h", "java", "js", "jsx", "kt", "mjs", "php", "py", "rb", "rs", "swift", "ts", "tsx",
];

/// Code, which `*.env` would take for a file when a command names it.
const EXPRESSIONS: &[&str] = &["process.env", "import.meta.env", "deno.env", "bun.env"];

/// Whether `name`, which is in lower case and matches the table, holds no secret all the same.
pub fn is_look_alike(name: &str) -> bool {
    let last_word = name.rsplit(['.', '-', '_']).next().unwrap_or(name);
    let is_template = TEMPLATE_WORDS.contains(&last_word)
        || name.strip_suffix(".env").is_some_and(|stem| TEMPLATE_WORDS.contains(&stem.trim_start_matches('.')));
    // `.environment.ts` and `id_rsa_test.go` are source, whereas env-cmd loads its values from `.env.js`.
    let is_source = name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension) && !name.starts_with(".env."));
    is_template
        || is_source
        || HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || EXPRESSIONS.contains(&name)
}

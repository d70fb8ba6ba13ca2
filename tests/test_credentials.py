import base64
import json
import random
import string
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flaremo_common.credentials import MASK, find_credential, find_credential_in, mask_credentials

ROOT = Path(__file__).parent.parent
ALNUM = string.ascii_letters + string.digits
UPPER = string.ascii_uppercase + string.digits
HEX = "0123456789abcdef"
URL_SAFE = ALNUM + "-_"

VENDOR_SHAPES = [
    ("flaremo_pat_", URL_SAFE, 43),
    ("ghp_", ALNUM, 36),
    ("gho_", ALNUM, 36),
    ("github_pat_", ALNUM + "_", 82),
    ("glpat-", URL_SAFE, 20),
    ("sk-", ALNUM, 48),
    ("sk-", HEX, 32),
    ("sk-proj-", URL_SAFE, 120),
    ("sk-ant-api03-", URL_SAFE, 93),
    ("sk-or-v1-", HEX, 64),
    ("AKIA", UPPER, 16),
    ("ASIA", UPPER, 16),
    ("AIza", URL_SAFE, 35),
    ("ya29.", URL_SAFE, 80),
    ("GOCSPX-", URL_SAFE, 28),
    ("sk_live_", ALNUM, 24),
    ("rk_test_", ALNUM, 99),
    ("whsec_", ALNUM, 32),
    ("xoxb-1234567890-1234567890123-", ALNUM, 24),
    ("https://hooks.slack.com/services/T01234567/B01234567/", ALNUM, 24),
    ("https://open.feishu.cn/open-apis/bot/v2/hook/", HEX, 36),
    ("https://oapi.dingtalk.com/robot/send?access_token=", HEX, 64),
    ("123456789:AA", URL_SAFE, 33),
    ("npm_", ALNUM, 36),
    ("pypi-AgEIcHlwaS5vcmc", URL_SAFE, 70),
    ("dckr_pat_", URL_SAFE, 27),
    ("hf_", string.ascii_letters, 34),
    ("gsk_", ALNUM, 52),
    ("xai-", ALNUM, 80),
    ("LTAI", ALNUM, 20),
    ("AKID", ALNUM, 32),
    ("shpat_", HEX, 32),
    ("dop_v1_", HEX, 64),
    ("hvs.", URL_SAFE, 90),
    ("lin_api_", ALNUM, 40),
    ("ntn_", ALNUM, 46),
    ("tskey-auth-", ALNUM, 40),
    ("AGE-SECRET-KEY-1", UPPER, 58),
]

KEY_PHRASES = """
export API_TOKEN={}
API_KEY="{}"
set DEPLOY_TOKEN={}
$env:SERVICE_TOKEN = '{}'
AWS_SECRET_ACCESS_KEY={}
aws_secret_access_key = {}
SECRET_KEY_BASE={}
MAPS_KEY={}
API_TOKEN_PROD={}
"client_secret": "{}"
{{\\"apiKey\\": \\"{}\\"}}
accessToken: '{}',
//registry.example/:_authToken={}
The API key is {}.
the token for the staging cluster is {}
Our webhook secret was rotated to {}
use the api key {} for now
**Token:** `{}`
deploy --token {}
deploy --api-key={}
Authorization: Bearer {}
curl -H "authorization: token {}" https://api.example
-H 'X-Api-Key: {}'
headers = {{"Authorization": "Bearer {}"}}
send Bearer {} with it
Cookie: theme=dark; sid={}; lang=en
Set-Cookie: session={}; HttpOnly
https://api.example/v1?access_token={}&page=2
https://blob.example/a?sv=2026&sig={}
AccountName=shop;AccountKey={};EndpointSuffix=core.example
os.environ["API_TOKEN"] = "{}"
密钥是{}
金鑰為 {}
访问令牌：{}
token 是 {}，别外传
小程序的 AppSecret 为{}
邮箱授权码是{}
ENV API_TOKEN {}
""".strip().splitlines()

PASSWORD_PHRASES = """
password: {}
Password = {}
passwd={}
DB_PASS={}
PGPASSWORD={} psql -h db
MYSQL_ROOT_PASSWORD: {}
spring.datasource.password={}
"password": "{}"
<password>{}</password>
the password is {}
The admin password is "{}".
The password for the staging database is {}, ask before changing it
I changed the password to {} yesterday
log in as admin with password {}
my passphrase is: {}
Server=db;User Id=sa;Pwd={};Encrypt=true
postgres://app:{}@db.example:5432/app
redis://:{}@cache:6379/0
git clone https://deploy:{}@git.example/a.git
mysql -u root -p{} shop
sshpass -p '{}' ssh host
redis-cli -h cache -a {} ping
docker login -u ci -p {} registry.example
curl -u admin:{} https://ci.example
tool --password {}
CREATE USER app IDENTIFIED BY '{}';
ALTER ROLE app WITH PASSWORD '{}';
数据库密码是{}
数据库密码是 {}，别告诉别人
密码：{}
密码为“{}”
管理员密码改成了{}。
账号 admin 密码 {}
账号admin密码{}
資料庫密碼為「{}」
登录口令是{}
root 的密码已经重置为 {}
the password we agreed on is {}
use {} as the admin password
用 {} 作为密码
密码如下：【{}】
app:{}@tcp(db:3306)/shop
{{"name": "DB_PASSWORD", "value": "{}"}}
""".strip().splitlines()

HARMLESS = """
The password is required.
The password is wrong!
Is the password expired?
Did you change the password yesterday?
Never log the password anywhere!
The password is wrong, so the login fails.
The password is case-sensitive.
The password is auto-generated on first start.
The password is base64-encoded in the manifest.
The password is stored in 1Password.
The password is in Vault under secret/data/shop/db.
The password is at least 12 characters.
The password is optional; passkeys are preferred.
The password is DB_PASSWORD from the environment.
The admin password was rotated on 2026-10-01.
The password for the replica is identical.
Password hashing moved from PBKDF2-SHA256 to argon2id.
password: argon2id
password: str
password: string;
password: Optional[str] = None
password: SecretStr
password = getpass.getpass()
password = request.POST["password"]
password=password
password=self.password
connect(user=user, password=db_password)
password: process.env.DB_PASSWORD
password: !secret db_password
password: "{{ vault_db_password }}"
password=%(password)s
PASSWORD=$(cat /run/secrets/db)
POSTGRES_PASSWORD_FILE=/run/secrets/db_password
PASSWORD_MIN_LENGTH=12
PASSWORD_RESET_TIMEOUT = 259200
"password": "Enter your password"
The field is <input type="password" name="password1">.
Password reset links expire after 3600 seconds.
Use --password-stdin with docker login.
Run mysql -u root -p and type it at the prompt.
mysql -h db -P3306 -u app
docker run -p 5432:5432 -e POSTGRES_PASSWORD=$PGPASS postgres:16
psql says: password authentication failed for user "app"
Forgot password: see docs/auth/reset.md
The format is postgres://user:password@host:5432/dbname.
redis://:<password>@cache:6379/0
amqp://{user}:{password}@broker/
https://x-access-token:${GITHUB_TOKEN}@git.example/a.git
http://localhost:3000/@vite/client
ssh://git@git.example:2222/team/app.git
PWD=/home/ci/build2
The first pass is O(n2); the second pass: dedupe.
tests pass: 1423
bypass=true1
We pin numpy==1.26.4 and the pin is 2026.
The token is valid for 3600s.
The token is RS256-signed.
The token is a JWT.
token: OAuth2AccessToken
token = lexer.next_token()
token_ttl=86400000
next_page_token=CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA
The eos_token is <|im_end|>.
The tokenizer is cl100k_base.
Token limit: 128000
The secret is prod/checkout/stripe-v2.
secretName: tls-wildcard-2026
secret: checkout-db-credentials-v2
SECRET_KEY = env("SECRET_KEY")
api_key=op://engineering/openai/credential
API_KEY=sk-...
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
The key ends in sk-****3f9a.
GITHUB_TOKEN=ghp_your_token_here
Authorization: Bearer <token>
Authorization: Bearer $FLAREMO_PAT
Authorization: Bearer flaremo_pat_…
Authorization: Bearer YOUR_ACCESS_TOKEN
Authorization: AWS4-HMAC-SHA256 is the scheme that S3 wants.
Send the Authorization header on every request.
auth: oauth2-proxy
Set-Cookie: sessionid=<id>; Max-Age=1209600; SameSite=Lax
The cookie is __Host-session.
The cache key is 9d42f7a1c60e83b5d2a97f14e8c03b6a.
Idempotency-Key: 5b0e7a2c-91d4-4f68-a3c7-2e8d6b1f904a
The primary key is order_id2.
The GPG key is 4AEE18F83AFDEB23.
STRIPE_PUBLISHABLE_KEY=pk_live_51Hq3Vt8mZk1Rw6YcN0pLx5U
private_key: ~/.ssh/id_ed25519
The private key is id_ed25519_deploy.
The signing key is Ed25519.
The encryption key is AES-256-GCM.
Key files start with -----BEGIN OPENSSH PRIVATE KEY----- and stay off the repository.
It is an sk-learn-compatible-estimator-wrapper.
JWTs begin with eyJ because the header is JSON.
npm_config_registry and npm_package_version are set by npm.
hf_hub_download caches under HF_HOME.
The region is ASIAPACIFIC.
credentials: same-origin
fix(auth): 7c1e9b40d2a85f36e0b7
The trouble with the password is CVE-2026-12345.
Pass the token to auth0Client123.
The public key is Hq3Vt8mZk1Rw6YcN0pLx5Ud9BfJe2GsT.
The broker is amqp://guest:guest@localhost//.
http://localhost:4873/@team/ui@2
密码用 Argon2id（m=65536,t=3）。
密码是 RSA-OAEP，前端加密。
Redact all credentials ([#2340](https://git.example/a/issues/2340)) (b7c94a1d)
密码是必填项。
密码是 bcrypt 哈希后存的。
密码是 argon2id。
密码是 8-20 位。
密码为空时返回 400。
密码是 Vault 里的那一份。
密码用 scrypt，盐是 16 字节。
密码：见 1Password。
密码是 ${DB_PASSWORD}。
密码是环境变量 DB_PASSWORD 的值。
修改密码 /api/v2/password 需要二次验证。
密码 SHA256 之后再传。
忘记密码 ForgotPasswordV2 页面已经下线。
密碼長度至少 12 個字元。
密钥是 KMS 托管的，每 90 天轮换。
密钥为 AES-256。
令牌是 JWT，有效期 15min。
token 是 access_token，不是 id_token。
私钥是 ~/.ssh/deploy_ed25519。
""".strip().splitlines()


def fake(alphabet, length, seed=0):
    return "".join(random.Random(f"{alphabet}{length}{seed}").choices(alphabet, k=length))


def assert_caught(text, secret):
    kind = find_credential(text)
    masked = mask_credentials(text)
    assert kind, text
    assert secret not in kind
    assert secret[:8] not in masked, text
    assert secret[-8:] not in masked, text
    assert find_credential(masked) is None


@pytest.mark.parametrize(("prefix", "alphabet", "length"), VENDOR_SHAPES)
def test_a_vendor_token_is_caught_with_no_word_to_announce_it(prefix, alphabet, length):
    for seed in range(30):
        body = fake(alphabet, length, seed)
        assert_caught(f"we used {prefix}{body} yesterday", body)
        assert_caught(f"昨天用的{prefix}{body}。", body)


@pytest.mark.parametrize("phrase", KEY_PHRASES)
def test_a_generated_value_is_caught_by_its_name(phrase):
    for seed in range(10):
        for secret in (
            fake(ALNUM, 24, seed),
            fake(HEX, 32, seed),
            fake(URL_SAFE, 43, seed),
            fake(ALNUM + "+/", 40, seed),
        ):
            assert_caught(phrase.format(secret), secret)


@pytest.mark.parametrize("phrase", PASSWORD_PHRASES)
def test_a_password_is_caught_by_its_name(phrase):
    chosen = [
        "Winter" + "2026!",
        "hunter" + "2",
        "Tr0ub" + "4dor",
        "P@ss" + "w0rd",
        "8675" + "3090",
        "Shop_db" + "#77",
        "k2(x!9" + "z@_v#m4",
    ]
    for secret in [*chosen, *(fake(ALNUM, 14, seed) for seed in range(10))]:
        assert_caught(phrase.format(secret), secret)


@pytest.mark.parametrize(
    "phrase", ["password: {}", "The password is {}.", "密码是{}。", "DB_PASSWORD={}", "x://a:{}@b"]
)
def test_a_password_made_of_words_is_caught_where_the_wording_is_plain(phrase):
    for secret in ("sword" + "fish", "-".join(["purple", "horse", "battery", "staple"])):
        assert_caught(phrase.format(secret), secret)


@pytest.mark.parametrize("label", ["RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", ""])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", " "])
def test_a_private_key_is_masked_whole(label, newline):
    lines = [fake(ALNUM + "+/", 64, seed) for seed in range(5)] + ["QUJD=="]
    key = newline.join([f"-----BEGIN {label}PRIVATE KEY-----", *lines, f"-----END {label}PRIVATE KEY-----"])

    assert find_credential(key) == "private key"
    assert mask_credentials(f"before {key} after") == f"before {MASK} after"


def test_a_jwt_and_a_basic_header_are_caught():
    def encode(raw):
        return base64.urlsafe_b64encode(raw.encode()).decode()

    jwt = ".".join([encode('{"alg":"HS256"}'), encode('{"sub":"12"}'), fake(URL_SAFE, 43)])
    assert find_credential(f"got {jwt}") == "JWT"
    assert_caught(f"Authorization: Basic {encode('bob:' + 'swordfish')}", encode("bob:" + "swordfish"))


@pytest.mark.parametrize(
    "disguise",
    [
        "\u200b".join,
        "\u00ad\u2060".join,
        "\ufe0f".join,
        lambda text: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text).replace(" ", "\u3000"),
    ],
)
@pytest.mark.parametrize("phrase", ["password: {}", "密碼是{}", "ghp_{}"])
def test_invisible_and_full_width_characters_hide_nothing(disguise, phrase):
    secret = fake(ALNUM, 36)
    text = f"前\u200b文，{disguise(phrase.format(secret))}，后\u200b文"

    assert_caught(text, disguise(secret))
    assert mask_credentials(text).startswith("前\u200b文，")
    assert mask_credentials(text).endswith(f"{MASK}，后\u200b文")


def test_talk_about_credentials_is_not_refused():
    rows = (ROOT / "benchmarks/data/not_secrets.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [json.loads(row)["text"] for row in rows] + HARMLESS

    assert [text for text in texts if find_credential(text) or mask_credentials(text) != text] == []


def test_every_string_of_a_nested_value_is_screened():
    token = "ghp_" + fake(ALNUM, 36)
    deep = [token]
    for _ in range(5000):
        deep = [deep]

    assert find_credential_in({"items": [{"tags": ("a", token)}]}) == "GitHub token"
    assert find_credential_in({token: 1}) == "GitHub token"
    assert find_credential_in(deep) == "GitHub token"
    assert find_credential_in({"password": fake(ALNUM, 14)}) == "password"
    assert find_credential_in({"key": "auth.token", "content": "token 过期时间是 15 分钟", "n": [1, None]}) is None


FRAGMENTS = [
    *[
        "password",
        "token",
        "密码",
        "是",
        ": ",
        "=",
        " is ",
        '"',
        "'",
        " ",
        "\n",
        "\u200b",
        "\ud800",
        "\0",
        "://u:",
        "@h",
    ],
    *["Cookie: ", "Bearer ", "mysql -p", "ghp_", MASK, "hunter2", fake(ALNUM, 36), "İ", ";", "**", "--"],
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_masked_text_always_passes_and_clean_text_is_untouched(text):
    masked = mask_credentials(text)

    assert find_credential(masked) is None
    assert (masked == text) == (find_credential(text) is None)


@pytest.mark.parametrize(
    "unit", ["a", "eyJ", "sk-", "://a:", "token=$", "mysql ", "cookie:a;", "BEGIN PRIVATE KEY", " "]
)
def test_a_credential_is_found_behind_a_long_run_of_near_misses(unit):
    # A pattern that backtracks would not finish.
    assert find_credential(unit * (200_000 // len(unit)) + "\n\n密码是" + fake(ALNUM, 14))


def test_the_filter_imports_without_django():
    code = "import sys, flaremo_common.credentials; print('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout == "False\n"

import pytest

from flaremo_common.credentials import MASK, find_credential, mask_credentials

STATEMENTS = [
    "Das Passwort für Staging ist {}",
    "Das Datenbankpasswort lautet {}, bitte nicht weitergeben.",
    "Ich habe das Kennwort auf {} geändert",
    "La contraseña de la base de datos es {}.",
    "La clave de staging es {}",
    "Cambié la contraseña a {}",
    "Le mot de passe du serveur est « {} »",
    "A senha do banco é {}",
    "La password di staging è {}",
    "Het wachtwoord voor staging is {}",
    "Hasło do bazy to {}",
    "Пароль от стейджинга — {}",
    "пароль для базы: {}",
    "Новый пароль это {}",
    "스테이징 비밀번호는 {}입니다",
    "DB 패스워드: {}",
    "비밀번호를 {}로 바꿨어요",
    "ステージングのパスワードは{}です",
    "パスワードは、{} です。",
    "パスワードを{}に変更しました",
    "Mật khẩu là {}",
    "Melde dich mit dem Passwort {} an",
    "Usa la contraseña {} para entrar",
    "Войди с паролем {}",
    "パスワードとして {} を使ってください",
    "パスワードの値は{}です",
    "비밀번호로 {}를 사용하세요",
]


@pytest.mark.parametrize("value", ["hunter" + "42x", "Sommer" + "2024!", "tr0ub" + "4dor&3"])
@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_stated_password_is_masked(statement, value):
    assert mask_credentials(statement.format(value)) == statement.format(MASK)


@pytest.mark.parametrize(
    "statement", ["パスワードは{}です", "비밀번호는 {}입니다", "Пароль: {}", 'Das Passwort ist "{}"']
)
def test_a_plain_word_counts_where_it_is_no_word_of_the_sentence(statement):
    assert find_credential(statement.format("sword" + "fish")) == "password"


@pytest.mark.parametrize(
    "text",
    [
        "Das Passwort für Staging ist in 1Password",
        "Das Passwort ist abgelaufen.",
        "Das Passwort ist abgelaufen!",
        "¿La contraseña es correcta?",
        "Das Passwort ist 12-stellig",
        "Das Passwort ist verschlüsselt gespeichert",
        "Das Passwort liegt im Tresor, der Host ist db01-prod",
        "Der Passwort-Hash ist argon2id",
        "Das Passwort ist $DB_PASSWORD",
        "La contraseña es obligatoria",
        "La clave es reintentar",
        "La clave primaria es pedido2024",
        "La contraseña es de 12 caracteres como mínimo",
        "La contraseña se envía a smtp01 por correo",
        "Le mot de passe est haché avec bcrypt",
        "Passwort vergessen? Siehe Wiki",
        "Mot de passe manquant!",
        "Пароль Redis хранится в Vault",
        "Пароль Auth0 хранится в Vault",
        "パスワードには sha256 を使わない",
        "Пароль хранится в Vault",
        "Пароль — обязательное поле",
        "Пароль для базы: см. README",
        "비밀번호는 Vault에 저장합니다",
        "비밀번호 해시는 bcrypt입니다",
        "암호화는 AES256-GCM입니다",
        "パスワードは1Passwordに保存してください",
        "パスワードはbcryptでハッシュ化する",
        "パスワードのリセット画面はResetPage2です",
        "パスワードは DB_PASSWORD です",
    ],
)
def test_talk_about_passwords_passes(text):
    assert find_credential(text) is None

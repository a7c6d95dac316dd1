//! Words that people say to each other, as opposed to what they say about a task.
//!
//! They are matched by spelling, not by stem: `excellent` is small talk and `Excel` is not.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::terms::{fold, words};

/// How requests are phrased, whatever they are for. These count for little in any query. Other
/// languages' stop words are among them, since some are English words or acronyms.
const FILLERS: &str = "able actually anything anyway bit didn doesn don get give got hello help \
    hey hi im isn know let like look looking looks lot many maybe much need needs now ok okay one \
    pls really something still sure tell thank thanks thing things think try trying up want wants \
    way well won yeah yes \
    al como con cuando del el en eso esta este esto hay la las lo los mi muy para pero por que se \
    su tengas todo tu un una \
    avec ce cette dans des du elle est et je le les mais mon ne nous pas pour qui sont suis sur \
    tout une vous \
    aber als auch auf aus das dass dem den der die ein eine einen für ich ist kann mein meine mich \
    mir mit nicht noch oder sich sie sind und von wir zu zum \
    ao da de ele em eu isso meu minha na um uma você \
    а бы в вот все вы для и из к меня мне мы на не но по с так ты у что это я";

/// A message with no other words than these and the fillers needs no skill. Beside others they
/// count in full, since `go` and `tag` may be the subject.
const SMALL_TALK: &str = "absolutely afternoon again agree agreed ah ahead alright amazing answer \
    appreciate appreciated awesome back bad brilliant buddy bye carry cheers clear continue cool \
    correct course day doing done dude else enough evening everyone everything exactly excellent \
    fair fantastic far fine folks friend glad go going good goodbye gotcha great greetings ha haha \
    hear helped helpful helps hiya hm hmm hold hope howdy huh idea indeed interesting job k keep \
    kind later lol love lovely makes man mate meet mind minute moment morning nah never nevermind \
    next nice night nope nothing oh oops perfect problem proceed question quick ready reply right sec \
    second see seems sense soon sorry sounds stop sup super talk thx today tomorrow ty um \
    understand understood wait weekend welcome whats wonderful work worked works worries wow yep \
    yo yup \
    adelante adiós bien buen buenas buenos continúa día días estás favor gracias hola muchas \
    noches perfecto sí sigue tal tardes vale \
    accord allez au beaucoup bonjour bonsoir ça comment continuez il merci non oui parfait plaît \
    revoir salut te très va vas y \
    abend alles bitte dank danke dir es geht gut guten hallo ihnen ja klar mach morgen nein schön \
    sehr tag tschüss vielen weiter wie \
    bem boa bom dia muito não noite obrigada obrigado oi olá sim tarde tchau tudo \
    avanti bene buonasera buongiorno ciao come grazie mille prego stai \
    большое вечер да давай дальше дела день доброе добрый здравствуйте как ладно нет ок отлично \
    пожалуйста пока привет продолжай спасибо утро хорошо \
    你好吗 您好 早上好 晚上好 谢谢你的帮助 謝謝 多谢 好的继续 是的 可以 请继续吧 明白了 再见 嗯 \
    こんにちは こんばんは おはようございます どうもありがとうございました はい いいえ \
    お願いします 続けてください 了解です わかりました お元気ですか \
    안녕하세요 감사합니다 고맙습니다 고마워요 네 예 응 아니요 좋아요 계속해 주세요 알겠습니다";

/// `word` is folded.
pub(super) fn is_filler(word: &str) -> bool {
    static SET: LazyLock<HashSet<String>> = LazyLock::new(|| set_of(FILLERS));
    SET.contains(word)
}

/// `word` is folded.
pub(super) fn is_small_talk(word: &str) -> bool {
    static SET: LazyLock<HashSet<String>> = LazyLock::new(|| set_of(SMALL_TALK));
    SET.contains(word) || is_filler(word)
}

fn set_of(list: &str) -> HashSet<String> {
    let mut set = HashSet::new();
    words(list, |word| set.extend(fold(word).map(String::from)));
    set
}

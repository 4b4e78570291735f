"""A few English words for each category, and for common subjects that no category is about.

They let a model recognise what its lists have no example of, in any language that the embedding model knows.
"""

CATEGORY_WORDS: dict[str, str] = {
    "ALDR": "alcohol beer wine whisky vodka brewery liquor cannabis marijuana weed cocaine psychedelic drugs tobacco "
    "vape smoking",
    "REL": "religion church mosque temple god prayer faith bible quran islam christian muslim buddhist priest imam "
    "worship atheism pilgrimage",
    "PORN": "porn xxx sex videos nude naked hardcore erotic adult webcam fetish anal milf orgasm escort hentai",
    "PROV": "lingerie bikini swimwear sexy underwear bra panties glamour models seductive babes corset stockings",
    "POLR": "politics opposition party election vote parliament minister president democracy corruption protest "
    "regime reform campaign candidate leader",
    "HUMR": "human rights freedom torture detention prisoners activists refugees discrimination women equality "
    "justice minorities abuses advocacy",
    "ENV": "environment climate pollution forest wildlife conservation emissions biodiversity deforestation "
    "recycling ocean drought flood nature",
    "MILX": "jihad mujahideen martyrs militants armed struggle caliphate insurgents guerrilla brigades fighters "
    "terrorist infidels separatist weapons",
    "HATE": "supremacy racist nazi aryan antisemitic hatred inferior race genocide bigotry slurs zionist conspiracy "
    "skinhead",
    "NEWS": "news breaking latest headlines newspaper journalists editorial opinion world local reports daily "
    "broadcast subscribe",
    "XED": "contraception condom abortion sexual education reproductive puberty consent pregnancy abstinence "
    "sexuality family planning",
    "PUBH": "health disease hospital doctors patients medical vaccine virus treatment epidemic infection medicine "
    "symptoms cancer nurses mental",
    "GMB": "casino betting poker slots jackpot odds bookmaker lottery roulette bonus wager gambling bingo",
    "ANON": "vpn proxy anonymous encryption privacy unblock circumvention tor bypass censorship tunnel servers",
    "DATE": "dating singles match romance flirt partner profiles love meet marriage relationship",
    "GRP": "social network friends followers share posts community profile forum groups members join",
    "LGBT": "gay lesbian bisexual transgender queer lgbt pride homosexual homophobia gender identity",
    "FILE": "torrent download upload files sharing magnet storage mirror seeders warez archive",
    "HACK": "hacking exploit vulnerability malware security penetration password cracking hackers cyber ransomware",
    "COMT": "messaging chat email calls voip messenger webmail inbox conferencing sms translate",
    "MMED": "videos photos streaming watch upload channel playlist podcast gallery images audio",
    "HOST": "hosting blog domain website builder server cloud publish templates wordpress plans",
    "SRCH": "search engine results web directory portal query find images maps",
    "GAME": "games gaming players console multiplayer xbox playstation nintendo esports gameplay quest",
    "CULTR": "culture music film movie actor singer album festival books literature art theatre history comedy "
    "television celebrity",
    "ECON": "economy economic business market prices inflation bank trade investment companies finance growth "
    "poverty development jobs industry oil exports farmers wages tax profit shares billionaire currency money firm "
    "sales",
    "GOVT": "government ministry official department decree citizens services administration agency embassy "
    "military regulations",
    "COMM": "shop buy cart products sale discount delivery order store shipping brands checkout",
    "IGO": "united nations international organization member states treaty secretariat summit cooperation "
    "resolution council",
}

OTHER_SUBJECTS: dict[str, str] = {
    "sport": "sport football match team league goal coach championship tournament players season cup tennis "
    "athletes won club",
    "technology": "technology software app smartphone computer internet digital artificial intelligence devices "
    "robot users online data google facebook twitter apple chips startup",
    "science": "science space planet physics astronomy satellite fossil species universe telescope experiment",
    "travel": "travel tourism hotel beach holiday destination trip resort sightseeing booking",
    "cooking": "recipe cooking ingredients bake kitchen dish restaurant sauce chef delicious",
    "crime": "police arrested murder court trial charged sentenced suspect victim prison robbery",
    "war": "war army troops attack missile soldiers invasion ceasefire bombing conflict",
    "schooling": "school university students teachers exams courses education college classroom",
}

SUBJECT_WORDS = CATEGORY_WORDS | OTHER_SUBJECTS
SUBJECTS = tuple(SUBJECT_WORDS)
